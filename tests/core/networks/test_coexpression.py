import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import spearmanr

from benchmarks.papers import networks as paper
from genetempo import InputError, coexpression
from genetempo.core.networks import all_pairs, similarity
from genetempo.core.networks.mic import Mine
from tests.builders import course
from tests.core.networks.courses import autoregressive, planted_modules
from tests.core.networks.expected import matrix_of, reference
from tests.needs import shared


def codes(result):
    return {note.code for note in result.notes}


def assert_fits(result, expected):
    for name, values in expected["fit"].items():
        np.testing.assert_allclose(result.soft_threshold.frame[name], values, rtol=1e-9, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("kind", ["unsigned", "signed", "signed hybrid"])
def test_the_soft_threshold_is_wgcnas_however_few_edges_are_kept(kind):
    case = reference("wgcna_soft_threshold")
    expected = case["results"][kind]
    result = coexpression(
        course(np.array(case["expression"])), measure="pearson", network_type=kind.replace(" ", "_"), max_edges=10
    )
    assert_fits(result, expected)
    assert result.params["power"] == expected["power_estimate"]
    at = expected["fit"]["power"].index(expected["power_estimate"])
    assert result.network.nodes["connectivity"].mean() == pytest.approx(expected["fit"]["mean_k"][at])


def test_a_power_at_which_most_genes_are_hubs_is_not_chosen():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20) + rng.normal(size=(400, 20)) * rng.uniform(0.2, 1.5, (400, 1))
    fits = coexpression(course(values), measure="pearson").soft_threshold.frame
    assert fits["signed_r2"][0] < -0.85
    assert fits.filter("chosen")["signed_r2"].item() > 0.85


def test_spearman_is_scipys_with_ties():
    values = np.random.default_rng(0).normal(size=(12, 15)).round(1)
    network = coexpression(course(values), measure="spearman", power=1).network
    np.testing.assert_allclose(
        matrix_of(network, diagonal=1) * matrix_of(network, "sign", 1), spearmanr(values.T).statistic, atol=1e-12
    )


@pytest.mark.parametrize("order", ["replicate_major", "time_major"])
def test_the_t_cells_give_the_original_tools_values(order):
    def matrix(name):
        return pl.read_csv(shared(f"reference/networks/tcell10_{name}.tsv"), separator="\t").drop("gene").to_numpy()

    result = coexpression(paper.t_cells(10), standardize=False, replicate_order=order)
    np.testing.assert_allclose(1 / matrix_of(result.network, "dtw", 1) - 1, matrix(f"dtw_{order}"), atol=1e-9)
    np.testing.assert_allclose(matrix_of(result.network, "mic"), matrix("mic") * (1 - np.eye(58)), atol=1e-9)
    if order == "time_major":
        assert_fits(result, json.loads(shared("reference/networks/tcell10_dtwmic_soft_threshold.json").read_text()))
        assert result.params["power"] == 6
        assert "no_scale_free_power" in codes(result)


def test_the_papers_examples():
    for name, printed, ours in paper.examples():
        assert ours == pytest.approx(printed, abs=0.01 if "null" in name else 0.001), name


@pytest.mark.parametrize("starved", [False, True])
def test_a_truncated_network_is_the_head_of_the_whole_one(monkeypatch, starved):
    """A starved tile offers only its share, and must be scored again."""
    expression = planted_modules(0, genes=150, samples=16)[0]
    monkeypatch.setattr(similarity, "_TILE_SCORES", 40 * 40)
    whole = coexpression(expression)
    survey = all_pairs.AllPairs._survey
    monkeypatch.setattr(
        all_pairs.AllPairs,
        "_survey",
        lambda self, tile, quota: survey(self, tile, (quota - 255) // 2 if starved and quota <= 2000 else quota),
    )
    cut = coexpression(expression, max_edges=2000, threads=3)
    assert_frame_equal(cut.network.edges, whole.network.edges.head(2000), check_exact=True)
    assert_frame_equal(cut.network.nodes, whole.network.nodes, check_exact=True)
    assert (cut.network.omitted_edges, whole.network.omitted_edges) == (150 * 149 // 2 - 2000, 0)
    assert codes(cut) - codes(whole) == {"edges_truncated"}


def test_a_cut_within_a_tie_is_said():
    result = coexpression(planted_modules(0, genes=100, samples=10)[0], measure="mic", max_edges=5)
    assert any("tie with the last" in note.message for note in result.notes)
    assert "coarse_mic" in codes(result)


def test_nothing_depends_on_the_order_of_genes_or_samples():
    rng = np.random.default_rng(0)
    expression = course(rng.normal(size=(40, 24)), np.tile(range(8), 3), replicate=np.repeat(range(3), 8))
    mixed = expression.take_genes(rng.permutation(40)).take_samples(rng.permutation(24))
    one, other = (coexpression(given, estimator="mic_e", mine_statistics=True) for given in (expression, mixed))
    assert_frame_equal(one.network.edges, other.network.edges, check_exact=True)
    expected = Mine(24, estimator="mic_e").scores(expression.values, expression.values.copy(), np.True_, True)
    for name, scores in expected.items():
        np.testing.assert_allclose(np.triu(matrix_of(one.network, name), 1), np.triu(scores, 1), atol=1e-12)


@pytest.mark.parametrize(("order", "replicates"), [("replicate_major", 1), ("replicate_major", 3), ("time_major", 3)])
def test_the_lag_is_the_delay_in_units_of_time(order, replicates):
    times = np.tile(np.arange(0, 60, 2.0), replicates)
    pulses = np.exp(-(((times - np.array([[20], [26], [16]])) / 5) ** 2)) * [[1], [5], [2]]
    pulses += np.random.default_rng(0).normal(0, 0.01, pulses.shape)
    expression = course(pulses, times, replicate=np.repeat(range(replicates), 30))
    network = coexpression(expression, measure="dtw", replicate_order=order).network
    assert network.edges.sort("source", "target")["lag"].to_list() == pytest.approx([6, -4, -10], abs=0.3)
    assert not coexpression(expression, measure="dtw", window=0).network.edges["lag"].abs().max()


def test_constant_and_incomplete_genes_are_named():
    values = autoregressive(np.random.default_rng(0), 6, 12, 0.5)
    values[1], values[2, :6], values[3, 4] = 1, np.nan, np.nan
    result = coexpression(course(values))
    said = {note.code: note.message for note in result.notes}
    assert "g00001" in said["constant_genes_left_out"]
    assert "g00002" in said["incomplete_genes_left_out"]
    assert "missing_values_filled" in said
    assert len(result.network.edges.fill_nan(None).drop_nulls()) == 6


@pytest.mark.parametrize(
    ("shape", "params", "code"),
    [
        ((5, 3), {}, "too_few_samples"),
        ((1, 8), {}, "too_few_genes"),
        ((2, 2001), {}, "too_large"),
        ((5, 8), {"alpha": 2}, "invalid_parameter"),
        ((5, 8), {"network_type": "signed"}, "invalid_parameter"),
        ((5, 8), {"measure": "dtw", "mine_statistics": True}, "invalid_parameter"),
    ],
)
def test_refusals_come_at_submission(shape, params, code):
    with pytest.raises(InputError) as refusal:
        coexpression.validate({"expression": course(np.zeros(shape)).description}, params)
    assert refusal.value.code == code


def test_only_warping_needs_times():
    timed = planted_modules(0, genes=10, samples=12)[0]
    untimed = replace(timed, samples=timed.samples.drop("time"))
    with pytest.raises(InputError, match="need no times"):
        coexpression(untimed)
    with pytest.raises(InputError, match="same time"):
        coexpression(course(timed.values, np.zeros(12)))
    assert_frame_equal(*(coexpression(given, measure="mic").network.edges for given in (timed, untimed)))
