import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import minimize_scalar

import genetempo
from genetempo import InputError, select_genes
from tests.builders import sets_of
from tests.core.preparation.courses import TRIPLICATES, Experiment, codes, course
from tests.needs import shared

PLANTED = Experiment(genes=1000, planted=0.2).simulate()


@pytest.mark.parametrize("method", ["moderated", "carey"])
def test_interferon_genes_lead_in_influenza(method):
    subject = genetempo.read(shared("data/influenza/subject01_log2.tsv.gz"), kind="expression")
    result = select_genes(genetempo.select_samples(subject, where=["time>=0"]).expression, n_genes=20, method=method)
    assert {"IFIT3", "IFI44L", "IFI27", "OASL", "IFIT1"} <= set(result.expression.genes)


def test_careys_statistic_and_curves_are_the_smoothing_splines():
    result = select_genes(PLANTED, method="carey", n_genes=5)
    times, raw = PLANTED.samples["time"].to_numpy(), select_genes(PLANTED, method="carey", n_genes=5, curves="raw")
    values = raw.expression.values

    def smoother(log_penalty):
        return make_smoothing_spline(times, np.eye(len(times)), lam=np.exp(log_penalty))(times)

    best = minimize_scalar(lambda x: np.sum((values @ smoother(x) - result.expression.values) ** 2), bounds=(-8, 8))
    np.testing.assert_allclose(result.expression.values, values @ smoother(best.x), atol=1e-4)
    df, about_mean = np.trace(smoother(best.x)), values.var(axis=1) * len(times)
    about_spline = ((values - result.expression.values) ** 2).sum(axis=1)
    expected = (about_mean - about_spline) / (df - 1) / (about_spline / (len(times) - df))
    np.testing.assert_allclose(result.ranking.frame["statistic"][:5], expected, rtol=1e-3)


def test_careys_p_values_are_calibrated():
    p = select_genes(Experiment().simulate(), method="carey").ranking.frame["p"]
    assert 0.035 <= (p < 0.05).mean() <= 0.065


def test_a_lone_gene_at_two_times_gets_the_t_test():
    values = np.random.default_rng(0).normal([0] * 5 + [2] * 5)
    top = select_genes(course([values], time=[0] * 5 + [1] * 5)).ranking.frame.row(0, named=True)
    expected = stats.ttest_ind(values[:5], values[5:])
    assert (top["statistic"], top["p"]) == (
        pytest.approx(expected.statistic**2),
        pytest.approx(expected.pvalue, rel=0.1),
    )


def test_genes_are_kept_by_fdr_or_by_number():
    by_fdr = select_genes(PLANTED)
    ranking = by_fdr.ranking.frame
    assert by_fdr.expression.genes.equals(ranking.filter(ranking["p_adj"] <= 0.05)["gene"])
    assert (by_fdr.params["fdr"], ranking["p"].is_sorted()) == (0.05, True)
    padded = select_genes(PLANTED, n_genes=600)
    assert padded.expression.genes.equals(ranking["gene"][:600])
    assert codes(padded)[0] == "unconvincing_genes_selected"
    assert select_genes(PLANTED, n_genes=600, fdr=0.05).expression.genes.equals(by_fdr.expression.genes)


def test_a_second_selection_keeps_the_first_ones_source():
    first = select_genes(PLANTED, n_genes=200)
    second = select_genes(first.expression, n_genes=50).expression
    assert "source_kept" in codes(first)
    assert second.description.source_genes == 1000
    assert np.array_equal(second.source.values, first.expression.source.values)


@pytest.mark.parametrize(
    "params", [{"exclude_samples": ["s0"]}, {"replicates": "median"}, {"baseline_time": 0}, {"control": "a"}]
)
def test_the_source_is_prepared_as_the_selected_genes_are(params):
    values = np.random.default_rng(0).normal(8, 1, (100, 16))
    whole = course(values, time=np.tile([0, 1, 2, 3], 4), condition=np.repeat(["a", "b"], 8))
    top = genetempo.prepare(select_genes(whole, n_genes=20, curves="raw").expression, **params).expression
    assert np.allclose(top.source.values, genetempo.prepare(whole, **params).expression.values)


def test_the_source_follows_new_ids():
    top = select_genes(PLANTED, n_genes=4, curves="raw").expression
    unselected = next(gene for gene in PLANTED.genes if gene not in top.genes)
    id_map = genetempo.Table(top.genes.to_frame().with_columns(new=np.array(["a", "a", "b", unselected])))
    mapped = genetempo.map_ids(top, id_map, combine="mean").expression
    assert len(mapped.source.genes) == 998
    assert np.allclose(mapped.source.values[[*map(mapped.source.genes.index_of, mapped.genes)]], mapped.values)
    with pytest.raises(InputError, match="source_genes must include every gene"):
        replace(top, genes=top.genes + "x")


def test_the_tests_do_not_wait_for_numba():
    """Loading it would take longer than they do."""
    program = (
        "import sys, genetempo; from tests.core.preparation.courses import Experiment;"
        "counts = Experiment(counts=True, conditions=2, genes=200).simulate();"
        "genetempo.select_genes(counts); genetempo.compare_conditions(counts); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3]).returncode == 0


def test_noise_gives_a_ranking_but_no_matrix():
    result = select_genes(Experiment(genes=500).simulate())
    assert (result.expression, len(result.ranking.frame), codes(result)[0]) == (None, 500, "no_genes_selected")
    assert "Raise fdr" in select_genes(Experiment(genes=500).simulate(), n_genes=9, fdr=0.05).notes[0].message


@pytest.mark.parametrize("counts", [False, True])
def test_the_order_of_rows_and_columns_does_not_matter(counts):
    data = replace(TRIPLICATES, counts=counts, conditions=2, genes=1500, planted=0.2, offsets="replicate").simulate()
    rng = np.random.default_rng(0)
    shuffled = data.take_genes(rng.permutation(1500)).take_samples(rng.permutation(36))
    for test, table in ((select_genes, "ranking"), (genetempo.compare_conditions, "comparison")):
        first, second = (test(one).outputs[table].frame.sort("gene") for one in (data, shuffled))
        np.testing.assert_allclose(first["statistic"], second["statistic"], rtol=1e-6)


def test_replicates_reveal_a_lone_spike_among_smooth_responses():
    data = Experiment(replicates=3, planted=0.1, family="line", genes=2000, variance_spread=0).simulate()
    values = data.values.copy()
    values[-1, 15:18] += 3
    assert "g1999" in select_genes(replace(data, values=values)).expression.genes


@pytest.mark.parametrize(("offsets", "paired"), [(None, False), ("replicate", True), ("subject", True)])
def test_replicates_are_paired_only_if_they_have_levels_of_their_own(offsets, paired):
    assert select_genes(replace(TRIPLICATES, offsets=offsets, genes=1000).simulate()).params["paired"] is paired


def test_genes_that_cannot_be_tested_are_named():
    values = PLANTED.values.copy()
    values[0], values[1, 1:], values[2, :3] = 5, np.nan, np.nan
    result = select_genes(replace(PLANTED, values=values), n_genes=1000)
    assert set(PLANTED.genes) - set(result.ranking.frame["gene"]) == {"g0", "g1"}
    assert np.isfinite(result.expression.values).all()
    assert "constant_genes_left_out" in codes(result)


@pytest.mark.parametrize(
    ("times", "params", "message"),
    [([0, 1, 2], {}, "at least 4 time points"), ([0, 1, 1], {"paired": True}, "subject or replicate column")],
)
def test_refusals(times, params, message):
    with pytest.raises(InputError, match=message):
        select_genes.validate({"expression": course([[1, 2, 3]], time=times).description}, params)


def test_listed_genes_are_kept_whatever_their_rank():
    data = course(np.random.default_rng(0).normal(size=(50, 8)), time=np.arange(8.0))
    order = select_genes(data, n_genes=5).ranking.frame["gene"].to_list()
    result = select_genes(data, sets_of({"tf": [order[-1], order[0], "absent"]}), n_genes=5)
    assert result.expression.genes.to_list() == [*order[:5], order[-1]]
    assert any(note.message.startswith("2 of 3 listed genes") for note in result.notes)


def test_without_times_genes_can_be_ranked_by_variance():
    timed = course(np.random.default_rng(0).normal(size=(50, 8)), time=np.arange(8.0))
    data = replace(timed, samples=timed.samples.with_columns(time=pl.lit(None, pl.Float64)))
    asked = {"n_genes": 5, "curves": "raw", "untimed": "variance"}
    result = select_genes(data, **asked)
    assert np.array_equal(result.expression.values, data.values[np.argsort(-data.values.var(axis=1))[:5]])
    assert result.ranking.frame["p_adj"].is_null().all()
    assert result.notes[0].code == "ranked_by_variance"
    assert not select_genes(timed, **asked).ranking.frame["p_adj"].has_nulls()
    with pytest.raises(InputError, match="No time is known"):
        select_genes(data, n_genes=5)
    with pytest.raises(InputError, match="needs n_genes"):
        select_genes(data, untimed="variance")
