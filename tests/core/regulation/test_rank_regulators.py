import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import genetempo
from genetempo import InputError, Network
from genetempo.core.regulation.rank_regulators import centrality, lesion_losses
from tests.builders import sets_of
from tests.core.regulation.planted import PLANTED, codes, first_genes, network_of, untimed, via_tsv


def test_lesions_match_refitting():
    rng = np.random.default_rng(0)
    values, fold_of = rng.normal(size=(8, 23)).cumsum(axis=0), rng.permutation(23) % 5
    parents = {3: [0], 4: [0, 1, 7], 5: [2], 6: [1, 2, 3]}
    sources, targets = np.array([(j, t) for t in parents for j in parents[t]]).T

    def error(target, chosen):
        inputs = np.c_[values[chosen].T, np.zeros(23)]
        return np.mean(
            (cross_val_predict(Ridge(0.001), inputs, values[target], cv=PredefinedSplit(fold_of)) - values[target]) ** 2
        )

    expected = [error(t, [u for u in parents[t] if u != j]) - error(t, parents[t]) for t in parents for j in parents[t]]
    assert lesion_losses(values, sources, targets, fold_of) == pytest.approx(expected)


def test_equal_regulators_with_huge_values_do_not_break_the_fit():
    values = np.random.default_rng(0).normal(0, 1e8, (2, 10))[[0, 0, 1]]
    assert np.isfinite(lesion_losses(values, np.array([0, 1]), np.array([2, 2]), np.arange(10) % 5)).all()


def test_centrality_is_the_leading_eigenvector_and_favours_the_top_of_a_cascade():
    adjacency = np.random.default_rng(0).random((12, 12)) < 0.4
    eigenvalues, vectors = np.linalg.eig(adjacency.astype(float))
    leading = np.abs(vectors[:, eigenvalues.real.argmax()])
    assert centrality(*np.nonzero(adjacency), 12) == pytest.approx(leading / leading.max(), abs=1e-5)
    assert centrality(np.array([0, 1, 1, 1]), np.array([1, 2, 3, 4]), 5).argmax() == 0


def test_a_strong_regulator_outranks_a_busy_one_and_ties_share_their_hits():
    values = np.random.default_rng(0).normal(size=(8, 40))
    values[3] += 3 * values[0]
    edges = [(0, 3), (1, 4), (1, 5), (1, 6), (2, 7)]
    network = network_of([(f"g{a:05}", f"g{b:05}", -2) for a, b in edges] + [("g00001", "absent")])
    result = genetempo.rank_regulators(untimed(values), network, first_genes(1))
    ranking, precision = result.ranking.frame, result.precision.frame
    assert ranking["regulator", "rank", "known"].row(0) == ("g00000", 1, True)
    assert ranking.sort("regulator")["out_degree", "coefficient_sum"].rows() == [(1, 2), (3, 6), (1, 2)]
    assert precision["importance"].to_list() == pytest.approx([1, 1 / 2, 1 / 3])
    assert precision["out_degree"].to_list() == pytest.approx([0, 1 / 4, 1 / 3])
    assert "edges_left_out" in codes(result)


@pytest.mark.parametrize("significant_only", [False, True, None])
def test_a_saved_network_ranks_alike(tmp_path, significant_only):
    expression = PLANTED["5 series of 12"](np.random.default_rng(0), False)[0]
    network = genetempo.merlin(expression, first_genes(15), runs=5).network
    direct, saved = (
        genetempo.rank_regulators(expression, given, significant_only=significant_only).ranking.frame
        for given in (network, via_tsv(network, tmp_path))
    )
    assert direct["out_degree"].sum() == len(network.edges.filter(pl.col("significant") | (significant_only is False)))
    assert saved.drop("regulator").to_numpy() == pytest.approx(direct.drop("regulator").to_numpy())


@pytest.mark.parametrize(
    ("flags", "edges", "code"), [([True, False], 1, "not_significant"), ([False, False], 2, "all_edges_used")]
)
def test_only_significant_edges_count_if_there_are_any(flags, edges, code):
    network = network_of([("g00000", "g00001"), ("g00002", "g00003")])
    flagged = Network(network.nodes, network.edges.with_columns(significant=pl.Series(flags)))
    result = genetempo.rank_regulators(untimed(np.random.default_rng(0).normal(size=(4, 8))), flagged)
    assert (len(result.ranking.frame), codes(result)) == (edges, {code})


def test_untested_edges_all_count_and_cannot_be_filtered(tmp_path):
    expression = PLANTED["5 series of 12"](np.random.default_rng(0), True)[0]
    network = genetempo.dynamic_network(expression, null_runs=0, max_edges=50).network
    for given in (network, via_tsv(network, tmp_path)):
        assert genetempo.rank_regulators(expression, given).ranking.frame["out_degree"].sum() == 50
        with pytest.raises(InputError, match=r"not tested|no column called significant"):
            genetempo.rank_regulators(expression, given, significant_only=True)


def test_an_empty_network_is_a_caution_and_bad_requests_are_refused():
    expression = untimed(np.random.default_rng(0).normal(size=(4, 8)))
    result = genetempo.rank_regulators(expression, network_of([]), first_genes(1))
    assert result.ranking.frame.is_empty()
    assert "no_regulators" in codes(result)
    network = network_of([("g00000", "g00001")])
    for arguments, message in [
        ({"folds": 9}, "too few for 9 folds"),
        ({"significant_only": True}, "no column called significant"),
        ({"known": sets_of({"list": ["TP53"]})}, "same kind of id"),
    ]:
        with pytest.raises(InputError, match=message):
            genetempo.rank_regulators(expression, network, **arguments)
