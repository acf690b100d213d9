from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

import genetempo
from genetempo import InputError, Table
from tests.core.regulation.planted import codes, network_from_matrix, network_of, pairs


def overlap(*networks, **params):
    return genetempo.network_overlap(*networks, **params).overlap.frame.row(0, named=True)


@pytest.mark.parametrize("universe", ["shared", "reference", "all"])
@pytest.mark.parametrize("seed", range(3))
def test_the_test_and_the_areas_match_scipy_and_scikit_learn(seed, universe):
    rng = np.random.default_rng(seed)
    truth = rng.random((30, 30)) < 0.08
    weights = (rng.random((30, 30)) < 0.1 + 0.4 * truth) * (rng.integers(1, 6, (30, 30)) + truth)
    truth[:4], weights[26:] = False, 0
    sides = {"shared": [truth, weights], "reference": [truth], "all": [np.ones((30, 30))]}[universe]
    inside = np.all([np.outer(side.any(axis=1), side.any(axis=0)) for side in sides], axis=0)
    inside &= ~np.eye(30, dtype=bool) | (universe == "shared")
    q, t, o = ((inside & edges).sum() for edges in (weights > 0, truth, truth & (weights > 0)))
    found = overlap(network_from_matrix(weights), network_from_matrix(1.0 * truth), universe=universe)
    assert (found["universe"], found["overlap"]) == (inside.sum(), o)
    assert found["fold"] == pytest.approx((o / q) / (t / inside.sum()))
    assert found["p"] == pytest.approx(
        stats.fisher_exact([[o, q - o], [t - o, inside.sum() - q - t + o]], "greater")[1], rel=1e-9, abs=0
    )
    scored = inside & ~np.eye(30, dtype=bool)
    assert found["aupr"] == pytest.approx(average_precision_score(truth[scored], weights[scored]))
    assert found["auroc"] == pytest.approx(roc_auc_score(truth[scored], weights[scored]))


@pytest.mark.parametrize("directed", [True, False])
def test_p_is_calibrated_between_random_networks(directed):
    rng = np.random.default_rng(0)

    def random():
        edges = np.argwhere(np.triu(rng.random((40, 40)) < 0.2, 1) if not directed else rng.random((40, 40)) < 0.2)
        return network_of([(str(a), str(b)) for a, b in edges], directed)

    p = np.array([overlap(random(), random())["p"] for _ in range(100)])
    assert (p < 0.05).mean() <= 0.1
    assert 0.4 < p.mean() < 0.65


def test_orthologues_carry_edges_across_and_ambiguous_ones_are_left_out():
    mouse = network_of([("Irf7", "Isg15", 0.9), ("Irf7", "Mx1", 0.5), ("Irf7", "Oas1", 0.4), ("Stat1", "Mx1", 0.3)])
    human = network_of([("IRF7", "ISG15"), ("STAT1", "MX1"), ("IRF7", "OAS1"), ("STAT1", "ISG15")])
    ids = {"human": ["IRF7", "ISG15", "MX1", "STAT1", "OAS1", "OAS2"]}
    ids["mouse"] = ["Irf7", "Isg15", "Mx1", "Stat1", "Oas1", "Oas1"]
    conserved = genetempo.network_overlap(mouse, human, Table(pl.DataFrame(ids))).conserved
    assert pairs(conserved) == {("Irf7", "Isg15"), ("Stat1", "Mx1")}
    assert conserved.edges["reference_source", "reference_target", "weight"].row(0) == ("IRF7", "ISG15", 0.9)
    with pytest.raises(InputError, match="differ only in letter case"):
        genetempo.network_overlap(mouse, human)


def test_an_undirected_edge_matches_either_direction():
    result = genetempo.network_overlap(network_of([("b", "a")], directed=False), network_of([("a", "b")]))
    assert result.overlap.frame["overlap"].item() == 1
    assert "undirected_edges" in codes(result)


def test_a_weight_of_0_is_no_edge():
    network = network_of([("a", "b", 0.9), ("a", "c", 0.5), ("b", "c", 0)])
    found = overlap(network, network_of([("a", "b", 1), ("a", "c", 0), ("b", "c", 1)]), universe="all")
    assert [found[name] for name in ("universe", "network_edges", "reference_edges", "overlap")] == [6, 2, 2, 1]


@pytest.mark.parametrize("universe", ["shared", "reference", "all"])
def test_an_empty_network_is_a_caution(universe):
    for networks in permutations([network_of([]), network_of([("a", "b")])]):
        assert "nothing_to_compare" in codes(genetempo.network_overlap(*networks, universe=universe))


def test_no_shared_regulator_is_a_caution():
    result = genetempo.network_overlap(network_of([("a", "b")]), network_of([("b", "a")]))
    assert "nothing_to_compare" in codes(result)
    assert result.overlap.frame["p", "fold", "aupr"].row(0) == (1, None, None)
    assert result.conserved.edges.is_empty()
