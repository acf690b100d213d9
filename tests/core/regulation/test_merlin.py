import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

import genetempo
from genetempo import InputError
from genetempo.core.regulation.consensus import consensus_labels, rated_edges
from tests.builders import gene_ids, sets_of
from tests.core.regulation import authors, naive
from tests.core.regulation.planted import (
    NULLS,
    PLANTED,
    codes,
    driven,
    first_genes,
    in_series,
    network_from_matrix,
    network_of,
    pairs,
    untimed,
)


@pytest.fixture(scope="module")
def planted():
    expression, effects = PLANTED["5 series of 12"](np.random.default_rng(0), False)
    sets = sets_of({f"of {j}": gene_ids(100).filter(row != 0) for j, row in enumerate(effects)})
    return genetempo.merlin(expression, first_genes(15), gene_sets=sets, min_size=3), effects


@pytest.mark.parametrize("case", authors.CASES)
def test_one_run_gives_the_authors_edges_and_modules(case):
    edges, modules, gap = authors.agreement(case, genetempo.merlin(**authors.request(case)))
    assert (edges, modules) == (1, 1)
    assert gap < 1e-4


@pytest.mark.parametrize(
    ("seed", "samples", "settings"),
    [(0, 30, {}), (1, 12, {}), (2, 7, {}), (3, 20, {"sparsity": -3, "modularity": 8}), (4, 20, {"cut": 0.7})],
)
def test_one_run_follows_the_definition(seed, samples, settings):
    rng, ids = np.random.default_rng(seed), gene_ids(30).to_list()
    values, start = driven(rng, 30, 4, samples, 1, noise=1)[0][..., 0], np.arange(30) % 3
    support = np.zeros((30, 30))
    support[np.arange(12).repeat(2), rng.permutation(30)[:24]] = rng.random(24)
    result = genetempo.merlin(
        untimed(values),
        first_genes(12),
        [network_from_matrix(support)],
        sets_of({f"m{module}": ids[module::3] for module in range(3)}),
        prior_confidence=[6],
        **authors.ONE_RUN | settings,
    )
    edges, modules = naive.merlin(values, range(12), start, 6 * support, **settings)
    found = {
        (ids.index(a), ids.index(b)): c for a, b, c in result.network.edges["source", "target", "coefficient"].rows()
    }
    assert found == pytest.approx(edges, abs=1e-6)
    assert {frozenset(map(ids.index, genes)) for genes in result.modules.to_dict().values()} == modules
    assert {"single_run", "edges_untested"} <= codes(result)


def test_planted_edges_pass_with_their_signs(planted):
    result, effects = planted
    truth, passed = pairs(network_from_matrix(effects)), pairs(result.network, passing=True)
    assert len(passed & truth) > 0.9 * len(truth)
    assert len(passed - truth) < 0.15 * len(passed)
    for source, target, coefficient, sign in result.network.edges["source", "target", "coefficient", "sign"].rows():
        if effect := effects[int(source[1:]), int(target[1:])]:
            assert (coefficient, sign) == (pytest.approx(effect, abs=0.3), np.sign(effect))
    assert result.network.edges["fdr"].is_sorted()
    assert result.network.nodes["role"].to_list() == ["regulator"] * 15 + ["target"] * 85


def test_module_regulators_are_the_enriched_ones(planted):
    result, _ = planted
    targets = {source: set(genes) for source, genes in result.network.edges.group_by("source").agg("target").rows()}
    expected = {}
    for module, genes in result.modules.to_dict().items():
        p = [stats.hypergeom.sf(len(its & {*genes}) - 1, 100, len(its), len(genes)) for its in targets.values()]
        expected |= {(module, j): q for j, q in zip(targets, stats.false_discovery_control(p), strict=True) if q < 0.05}
    found = {(module, j): q for module, j, q in result.module_regulators.frame["module", "regulator", "p_adj"].rows()}
    assert len(found) > 5
    assert found == pytest.approx(expected)
    assert result.module_summary.frame["p_adj"].min() < 0.001


@pytest.mark.parametrize("name", NULLS)
def test_independent_genes_support_no_network(name):
    results = [genetempo.merlin(NULLS[name](np.random.default_rng(seed), 50), runs=10) for seed in range(3)]
    assert [result.notes[0].code for result in results].count("no_supported_network") >= 2  # one in ten may pass


def test_module_regulators_from_chance_edges_carry_a_caution(planted):
    result = genetempo.merlin(NULLS["one random walk of 20"](np.random.default_rng(0), 100), runs=10, min_size=3)
    assert "weak_module_regulators" in [note.code for note in result.notes if note.caution]
    assert not any(note.caution for note in planted[0].notes)


def test_a_shuffled_null_is_fooled_by_replicates():
    result = genetempo.merlin(NULLS["replicated responses"](np.random.default_rng(0), 50), runs=10, null="shuffle")
    assert result.network.edges["significant"].sum() > 20
    assert "unsure_directions" in codes(result)


def test_few_null_runs_do_not_flatter_noise():
    expression = NULLS["40 samples without times"](np.random.default_rng(0), 100)
    assert genetempo.merlin(expression, null_runs=1).fdr.frame["fdr"].min() > 0.5


def test_votes_and_rates_by_hand():
    def run(*found):
        return {"pairs": np.array(found), "explained": np.array(found) / 10, "coefficients": np.ones(len(found))}

    edges, curve = rated_edges([run(1, 2, 3, 4, 5), run(3, 4, 5, 6)], [run(1, 7), run(1, 8)], confidence=1)
    assert curve.frame.rows() == [(0.5, 6, 3, pytest.approx(4 / 6)), (1, 3, 1, pytest.approx(2 / 3))]
    assert edges["pair", "weight", "fdr"].rows() == [(pair, 1, pytest.approx(1 / 3)) for pair in (5, 4, 3)]


def test_consensus_modules_are_scipys_average_linkage():
    rng = np.random.default_rng(0)
    labels = np.where(
        rng.random((401, 60)) < rng.uniform(0, 0.6, 60), rng.integers(6, size=(401, 60)), np.arange(60) % 5
    )
    expected = fcluster(linkage(pdist(labels.T, "hamming"), "average"), 0.5, "distance")
    assert 5 < expected.max() < 50
    assert adjusted_rand_score(consensus_labels(labels.astype(np.int32), 0.5, 1), expected) == 1


def test_threads_change_nothing_and_the_seed_does():
    expression = PLANTED["20 series of 3"](np.random.default_rng(1), False)[0]
    one, many, other = (
        genetempo.merlin(expression, runs=6, threads=threads, seed=seed).network.edges
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert one.equals(many)
    assert not one.equals(other)


def test_no_edges_give_empty_outputs_of_the_usual_types(planted):
    empty = genetempo.merlin(untimed(np.random.default_rng(0).normal(size=(5, 30))), sparsity=-100, runs=2)
    for name in ("network", "modules", "module_regulators"):
        assert getattr(empty, name).to_frame().equals(getattr(planted[0], name).to_frame().clear())
        assert getattr(empty, name).to_frame().schema == getattr(planted[0], name).to_frame().schema
    assert empty.notes[0].code == "no_supported_network"


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        ((10, 5), {}, "at least 6 samples"),
        ((5001, 8), {}, "Give a list of regulators"),
        ((20_001, 8), {"regulators": first_genes(5)}, "at most 20,000 genes"),
        ((10, 8), {"subsample": 1}, "would be identical"),
        ((10, 8), {"subsample": 0.3}, "at least 4 samples"),
        ((10, 8), {"prior_confidence": [1, 2]}, "one for each prior"),
        ((10, 8), {"regulators": sets_of({"list": ["TP53"]})}, "same kind of id"),
        ((10, 8), {"regulators": first_genes(1), "priors": [network_of([("g00002", "g00003")])]}, "No edge of prior"),
    ],
)
def test_refusals_say_what_to_change(shape, arguments, message):
    with pytest.raises(InputError, match=message):
        genetempo.merlin(untimed(np.random.default_rng(0).normal(size=shape)), **arguments)


def test_regulators_lost_in_a_selection_are_not_taken_for_wrong_ids():
    values = np.random.default_rng(0).normal(size=(200, 2, 8))
    values[99:] += 3 * np.arange(8)
    chosen = genetempo.select_genes(in_series(values, range(8)), n_genes=101, curves="raw").expression
    result = genetempo.merlin(chosen, first_genes(100), runs=2)
    assert any("99 of 100 measured regulators" in note.message for note in result.notes if note.caution)
    with pytest.raises(InputError, match="regulators as keep"):
        genetempo.merlin(chosen, first_genes(99))


def test_a_dynamic_network_is_a_prior():
    expression, effects = PLANTED["5 series of 12"](np.random.default_rng(0), True)
    prior, truth = genetempo.dynamic_network(expression, null_runs=0).network, pairs(network_from_matrix(effects))
    plain, helped = (genetempo.merlin(expression, priors=priors, runs=5, null_runs=0) for priors in (None, [prior]))
    sure = [
        {*result.network.edges.filter(pl.col("weight") > 0.5)["source", "target"].rows()} for result in (plain, helped)
    ]
    assert "prior_inferred" in codes(helped)
    assert len(sure[1] & truth) > 1.5 * len(sure[0] & truth)


def test_empty_and_undirected_priors_are_cautions():
    priors = [network_of([]), network_of([("g00000", "g00001")], directed=False)]
    result = genetempo.merlin(untimed(np.random.default_rng(0).normal(size=(5, 30))), priors=priors, runs=2)
    assert {"prior_empty", "undirected_edges"} <= codes(result)
