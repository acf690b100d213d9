from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score

from genetempo import InputError, coexpression, network_modules
from genetempo.core.networks import strips
from genetempo.core.networks.linkage import average_linkage
from tests.builders import course, sets_from_matrix
from tests.core.networks.courses import labels_of, planted_modules
from tests.core.networks.expected import matrix_of, network_of, reference


@pytest.fixture(scope="module")
def planted():
    expression, truth = planted_modules(0, genes=300, samples=40, modules=4, loose=0.1, noise=(0.3, 0.7))
    return expression, truth, coexpression(expression, measure="pearson", power=6).network


@pytest.mark.parametrize("kind", ["unsigned", "signed", "signed hybrid"])
def test_adjacency_and_tom_are_wgcnas(kind):
    case = reference("wgcna_adjacency_tom")
    expected, expression = case["networks"][kind], course(np.array(case["expression"]))
    network = coexpression(
        expression, measure="pearson", network_type=kind.replace(" ", "_"), power=expected["power"]
    ).network
    np.testing.assert_allclose(matrix_of(network, "correlation", 1), case["correlation"], atol=1e-9)
    np.testing.assert_allclose(matrix_of(network, diagonal=1), expected["adjacency"], atol=1e-9)
    result = network_modules(network)
    np.testing.assert_allclose(matrix_of(result.tom, diagonal=1), expected["tom"], atol=1e-9)
    assert (len(result.modules), result.notes[0].code) == (0, "no_modules")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("listed", [600, 44_850], ids=["sparse", "dense"])
def test_tom_and_connectivity_match_their_formulas(planted, monkeypatch, dtype, listed):
    monkeypatch.setattr(strips, "precision", lambda _: dtype)
    network = replace(planted[2], edges=planted[2].edges.head(listed))
    weights = matrix_of(network)
    k = weights.sum(axis=1)
    expected = (weights @ weights + weights) / (np.minimum.outer(k, k) + 1 - weights) * (1 - np.eye(300))
    result = network_modules(network, edges="listed")
    np.testing.assert_allclose(matrix_of(result.tom), expected, rtol=1e-5, atol=1e-17)

    genes, labels = result.membership.frame.sort("gene"), np.array(labels_of(result, planted[0].genes))
    within = np.sum(weights * (labels[:, None] == labels), axis=1)
    np.testing.assert_allclose(genes["k_total"], k, rtol=1e-6)
    np.testing.assert_allclose(genes["k_within"], np.where(labels == "", np.nan, within), rtol=1e-6)

    head = network_modules(network, edges="listed", tom_edges=50).tom
    assert_frame_equal(head.edges, result.tom.edges.head(50))
    assert head.omitted_edges == np.count_nonzero(expected) / 2 - 50


@pytest.mark.parametrize(("nodes", "height"), [(2, 5), (40, 40), (70, 16)])
def test_the_tree_is_scipys(nodes, height):
    similarities = np.random.default_rng(0).random((nodes, nodes)) ** 4
    matrix = strips.Strips(nodes, height)
    matrix.put(slice(0, nodes), slice(0, nodes), similarities)
    expected = linkage(1 - similarities[np.triu_indices(nodes, 1)], "average")
    np.testing.assert_allclose(np.column_stack(average_linkage(matrix)), expected[:, :3])


@pytest.mark.parametrize("case", reference("tree_cut"), ids=lambda case: case["seed"])
def test_the_tree_cut_is_wgcnas(case):
    expression = planted_modules(case["seed"], 400, 14, 8)[0]
    network = coexpression(expression, measure="pearson", power=6).network
    result = network_modules(
        network, deep_split=case["deep_split"], reassign=case["reassign"], min_kme=0, merge_height=0
    )
    assert adjusted_rand_score(labels_of(result, expression.genes), case["labels"]) == 1


def test_planted_modules_have_their_eigengenes_hubs_and_terms(planted):
    expression, truth, network = planted
    result = network_modules(network, gene_sets=sets_from_matrix(truth == np.arange(4)[:, None]))
    labels, summary = np.array(labels_of(result, expression.genes)), result.module_summary.frame
    assert adjusted_rand_score(labels[truth >= 0], truth[truth >= 0]) == 1
    assert sorted(summary["best_term"]) == ["set0", "set1", "set2", "set3"]
    for module, hub, explained in summary.select("module", "hub", "variance_explained").rows():
        rows, eigengene = np.flatnonzero(labels == module), result.eigengenes.frame[module]
        kme = np.corrcoef(eigengene, expression.values[rows])[0, 1:]
        assert explained == pytest.approx(np.linalg.eigvalsh(np.corrcoef(expression.values[rows]))[-1] / len(rows))
        assert np.mean(kme**2) == pytest.approx(explained)
        assert kme.mean() > 0 > kme.min()
        np.testing.assert_allclose(result.modules.to_frame().filter(module=module).sort("gene")["score"], kme)
        assert hub == expression.genes[int(rows[matrix_of(network)[np.ix_(rows, rows)].sum(axis=1).argmax()])]


def test_modules_with_like_eigengenes_are_joined():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(3, 60))
    centres[1] = centres[0] + 0.45 * centres[1]
    expression = course(centres.repeat(30, axis=0) + rng.normal(0, 0.2, (90, 60)))
    network = coexpression(expression, measure="pearson", power=12).network
    assert network_modules(network, merge_height=0).modules.sizes.tolist() == [30, 30, 30]
    assert network_modules(network).modules.sizes.tolist() == [60, 30]


def test_the_modules_of_noise_fail_the_test_and_planted_ones_pass(planted):
    noise = network_modules(coexpression(planted_modules(0, 300, 8, loose=1)[0], measure="pearson").network)
    assert len(noise.modules) > 5
    assert not noise.module_summary.frame["significant"].any()
    assert noise.notes[0].code == "no_significant_modules"
    assert network_modules(planted[2]).module_summary.frame["significant"].to_list() == [True] * 4


def test_modules_without_times_are_said_to_be_untested(planted):
    untimed = replace(planted[0], samples=planted[0].samples.drop("time"))
    result = network_modules(coexpression(untimed, measure="pearson", power=6).network)
    assert (len(result.modules), result.notes[0].code) == (4, "modules_untested")


def test_a_plain_graph_has_modules_without_eigengenes():
    result = network_modules(network_of(np.kron(np.eye(3), np.ones((25, 25)))))
    assert result.modules.sizes.tolist() == [25, 25, 25]
    assert result.eigengenes is None
    assert not len(network_modules(network_of(np.zeros((30, 30)))).modules)


def test_given_expression_is_matched_by_id(planted):
    expression, _, network = planted
    bare = replace(network, points=pl.DataFrame(), profiles=np.empty(0))
    turned = expression.take_genes(np.arange(300)[::-1])
    assert_frame_equal(network_modules(bare, turned).membership.frame, network_modules(network).membership.frame)
    partial = network_modules(bare, turned.take_genes(np.arange(298)))
    assert any("g00001" in note.message for note in partial.notes if note.code == "nodes_left_out")


def test_too_many_nodes_are_refused_at_submission(planted):
    with pytest.raises(InputError, match="300 nodes are more than max_nodes"):
        network_modules.validate({"network": planted[2].description}, {"max_nodes": 299})


def test_what_the_test_cannot_see_is_not_put_down_to_chance():
    rng, conditions = np.random.default_rng(0), np.repeat(list("abc"), [6, 6, 2])
    steps = np.repeat([conditions == "a", conditions == "c"], 40, axis=0)
    expression = course(3 * steps + rng.normal(0, 0.5, steps.shape), np.arange(14) % 6, condition=conditions)
    result = network_modules(coexpression(expression, measure="pearson").network)
    notes = {note.code: note.message for note in result.notes}
    assert result.modules.sizes.tolist() == [40, 40]
    assert "by differences between conditions" in notes["no_significant_modules"]
    assert "2 samples" in notes["samples_not_tested"]
