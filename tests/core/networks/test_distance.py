from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genetempo import InputError, Network, coexpression, network_distance
from genetempo.core.networks import eigenvalues
from genetempo.core.networks.him import Spectra
from tests.core.networks.courses import planted_modules
from tests.core.networks.expected import matrix_of, network_of, reference
from tests.needs import shared


def distances(*networks, **params):
    return network_distance(list(networks), **params).distances.frame.select("hamming", "ipsen_mikhailov", "him").row(0)


def test_distances_are_nettools():
    for case in reference("him"):
        directed = case["directed"]
        found = distances(network_of(case["a"], directed), network_of(case["b"], directed))
        assert found[0] == pytest.approx(case["H"], abs=1e-9), case["name"]
        assert found[1:] == pytest.approx((case["IM"], case["HIM"]), abs=1e-7), case["name"]
        assert Spectra(len(case["a"]), directed).gamma == pytest.approx(case["gamma"], abs=1e-9)


def test_gamma_is_nettools_at_any_size():
    for nodes, *gammas in pl.read_csv(shared("reference/networks/him_gamma.tsv"), separator="\t").rows():
        assert [Spectra(nodes, directed).gamma for directed in (False, True)] == pytest.approx(gammas, abs=1e-9)


@given(st.integers(0, 1000), st.integers(2, 12), st.booleans())
def test_him_is_a_metric_from_0_to_1(seed, nodes, directed):
    matrices = [*np.random.default_rng(seed).random((3, nodes, nodes)), np.zeros((nodes,) * 2), np.ones((nodes,) * 2)]
    him = network_distance([network_of(matrix, directed) for matrix in matrices]).distances.frame["him"]
    assert him[-1] == pytest.approx(1)
    assert him.min() > 0
    assert 2 * him[[0, 1, 4]].max() <= him[[0, 1, 4]].sum() + 1e-12


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
@pytest.mark.parametrize(("nodes", "share"), [(49, 1), (50, 1), (97, 0.5), (450, 0.5), (450, 0.004)])
def test_eigenvalues_by_components_and_bands_are_lapacks(monkeypatch, nodes, share, dtype, tolerance):
    monkeypatch.setattr(eigenvalues, "_MOST_DIRECT", 48)
    weights, chances = np.random.default_rng(0).random((2, nodes, nodes))
    weights = np.triu(weights * (chances < share), 1)
    weights += weights.T
    expected = np.linalg.eigvalsh(np.diag(weights.sum(axis=1)) - weights)
    np.testing.assert_allclose(eigenvalues.laplacian_eigenvalues(weights.astype(dtype)), expected, atol=tolerance)


def test_rewiring_names_the_gene_that_moved():
    before = np.ones((10, 10)) / 2
    after = before.copy()
    after[3] = after[:, 3] = 0.1
    result = network_distance([network_of(before), network_of(after)], names=["wt", "ko"], xi=0)
    assert result.rewiring.frame.row(0, named=True) == pytest.approx(
        {"gene": "g00003", "rewiring": 0.4, "share": 0.4 / 0.6, "connectivity_wt": 4.5, "connectivity_ko": 0.9}
    )
    assert result.distances.frame.select("a", "b", "him").row(0) == ("wt", "ko", pytest.approx(0.08))


def test_nodes_are_matched_by_id_and_unlisted_ones_have_no_edges():
    a, b = np.random.default_rng(0).random((2, 8, 8))
    b[:, 7] = 0
    whole = network_of(b)
    turned = Network(whole.nodes.head(7).reverse(), whole.edges.rename({"source": "target", "target": "source"}))
    assert distances(network_of(a), turned) == distances(network_of(a), whole)
    assert distances(network_of(a), turned, nodes="shared") == distances(network_of(a[:7, :7]), network_of(b[:7, :7]))


def test_a_gene_that_one_condition_did_not_measure_is_not_rewired():
    expression = planted_modules(0, genes=30)[0]
    both = (expression, expression.take_genes(np.arange(25)))
    networks = [coexpression(one, measure="pearson", power=6).network for one in both]
    assert distances(*networks) == pytest.approx((0, 0, 0), abs=1e-9)


def test_directions_count_only_if_all_have_them():
    arrows = np.triu(np.random.default_rng(0).random((6, 6)), 1)
    forward, backward = network_of(arrows, True), network_of(arrows.T, True)
    assert distances(forward, backward)[0] == pytest.approx(2 * arrows.sum() / 30)
    assert distances(forward, backward, directed=False) == distances(backward, network_of(arrows)) == (0, 0, 0)
    assert distances(network_of(arrows), network_of(arrows + arrows.T, True), directed=True) == (0, 0, 0)


@pytest.mark.parametrize("max_edges", [100, 10**6])
def test_powers_that_the_data_chose_are_made_one(max_edges):
    expression = planted_modules(0, genes=60)[0]
    chosen = coexpression(expression, measure="pearson", max_edges=max_edges).network
    given_2, given_30 = (coexpression(expression, measure="pearson", power=power).network for power in (2, 30))
    assert distances(chosen, given_30) == pytest.approx((0, 0, 0), abs=1e-6)
    assert distances(chosen, given_30, common_power=False)[2] > 0.05
    assert network_distance([given_2, given_30]).notes[0].code == "powers_differ"


def test_significant_edges_as_a_binary_network():
    network = coexpression(planted_modules(0, genes=60)[0], measure="pearson").network
    passing = matrix_of(network, "significant")
    assert 0 < passing.mean() < 0.5
    assert distances(network, network_of(passing), edges="significant", binary=True) == (0, 0, 0)


def test_inferred_networks_lead_with_how_far_to_trust_them():
    networks = [coexpression(planted_modules(seed, 40, loose=1)[0], measure="pearson").network for seed in (0, 1)]
    cautions = {note.code for note in network_distance(networks, edges="significant").notes if note.caution}
    assert cautions == {"distances_untested", "no_significant_edges"}
    known = network_of(np.ones((4, 4)))
    assert not network_distance([known] * 2).notes
    regulatory = Network(known.nodes, known.edges.with_columns(significant=True))
    assert network_distance([regulatory] * 2).notes[0].code == "distances_untested"


def test_refusals():
    one = network_of(np.ones((4, 4)))
    foreign = Network(pl.DataFrame({"node": ["x", "y"]}), one.edges.clear())
    heavy = replace(one, edges=one.edges.with_columns(weight=2))
    for networks, params, message in (
        ([one], {}, "from 2 to 200"),
        ([one, one], {"names": ["a", "a"]}, "2 different names"),
        ([one, one], {"max_nodes": 3}, "more than max_nodes"),
        ([one, one], {"edges": "significant"}, "no column"),
        ([one, heavy], {}, "between 0 and 1, but network_2"),
        ([one, foreign], {}, "same kind of id"),
    ):
        with pytest.raises(InputError, match=message):
            network_distance(networks, **params)
