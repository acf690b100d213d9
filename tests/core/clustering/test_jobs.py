from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import genetempo
from genetempo import InputError
from genetempo.core.clustering.power_law import fit_power_law, share_at_least
from tests.builders import course, gene_ids, sets_of
from tests.core.clustering import naive
from tests.core.clustering.courses import (
    NOISES,
    flagged_plants,
    labels_of,
    noisy_course,
    opposite_trends,
    selected,
    walks,
)

METHODS = ["ihc", "ipc", "mcl", "gmm", "kmeans", "fuzzy_cmeans"]


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("name", METHODS)
def test_neither_row_order_nor_threads_matter(name):
    counts = course(np.random.default_rng(0).poisson(50 * 1.3 ** walks(0, 150, 6)).astype(float), scale="counts")
    shuffled = counts.take_genes(np.random.default_rng(1).permutation(150))
    method, params = getattr(genetempo, name), {"resamples": 3, "test": True}
    first, second = method(counts, threads=1, **params), method(shuffled, threads=3, **params)
    assert first.provenance.outputs == second.provenance.outputs
    assert (np.diff(first.modules.sizes) <= 0).all()


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    "values",
    [walks(0, 1, 3), walks(0, 2, 40), np.tile(walks(0, 1, 5), (30, 1)), 1e-6 * walks(0, 25, 3), 1e6 * walks(0, 25)],
)
def test_degenerate_courses_still_place_every_gene(name, values):
    params = {"k": min(len(values), 3)} if name in ("kmeans", "fuzzy_cmeans") else {}
    result = getattr(genetempo, name)(course(values), resamples=2, test=True, **params)
    assert sorted(result.modules.members) == list(range(len(values)))
    assert np.isfinite(result.modules.scores).all()
    assert result.module_summary.frame["noise_p"].is_between(0, 1).all()


@pytest.mark.parametrize("correlation", ["spearman", "pearson"])
def test_quality_matches_its_definition_for_overlapping_sets(correlation):
    values, rng = walks(0, 60), np.random.default_rng(0)
    rows = [np.sort(rng.choice(60, size, replace=False)) for size in (1, 1, 2, 10, 11, 40)]
    sets = sets_of({f"set{n}": [*gene_ids(60)[one], "unmeasured"] for n, one in enumerate(rows)} | {"lost": ["other"]})
    result = genetempo.evaluate_modules(course(values), sets, correlation=correlation)
    found, expected = result.quality.frame.row(0, named=True), naive.quality(values, rows, correlation)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert result.size_classes.frame.select("modules", "genes").rows() == [(2, 2), (2, 12), (2, 51), (0, 0)]
    assert {"genes_without_profile", "empty_modules_left_out"} <= set(codes(result))
    profile = result.module_profiles.frame.filter(module="set5")
    assert profile["value"].to_numpy() == pytest.approx(values[rows[5]].mean(axis=0))
    assert profile["sd"].to_numpy() == pytest.approx(values[rows[5]].std(axis=0, ddof=1))


def test_modules_read_back_are_judged_as_their_job_judged_them(tmp_path, yeast, yeast_go):
    result = genetempo.ihc(yeast, yeast_go, resamples=0)
    genetempo.write(result.modules, tmp_path / "modules.tsv")
    again = genetempo.evaluate_modules(yeast, genetempo.read(tmp_path / "modules.tsv", kind="modules"), yeast_go)
    assert again.quality.frame.equals(result.quality.frame)
    assert again.module_summary.frame.equals(result.module_summary.frame)
    found = result.module_summary.frame.filter("significant", pl.col("p_adj") < 1e-5)
    assert found["best_name"].str.contains("DNA").any()


@pytest.mark.parametrize("file", ["modules.gt", "modules.tsv"])
def test_mirrored_members_are_turned_over(file, tmp_path):
    data = genetempo.simulate_modules(mu=0, sd=0.01, n_modules=1, min_times=15, max_times=15)
    genetempo.write(data.truth, tmp_path / file)
    as_the_command_reads = [kind.kind for kind in genetempo.evaluate_modules.inputs[1].kinds]
    modules = genetempo.read(tmp_path / file, as_the_command_reads)
    summary = genetempo.evaluate_modules(data.expression, modules).module_summary.frame
    assert summary["wcc"][0] > 0.9
    assert summary["significant"][0]


def test_planted_modules_are_named_on_the_true_time_axis():
    result = genetempo.ihc(noisy_course(0, 600, 12, uneven=True, planted=4, sd=0.2), correlation="pearson")
    members = result.modules.to_frame().join(result.module_summary.frame, on="module")
    bump = members.filter(gene="g00090").row(0, named=True)
    assert bump["shape"].endswith("peak")
    assert bump["peak_time"] in (4, 6)
    assert bump["score"] > 0.9
    assert bump["stability"] > 0.8


def test_arbitrary_cuts_of_a_continuum_are_unstable():
    apart = genetempo.simulate_clusters(n_genes=600, n_times=6, n_clusters=5).expression
    continuum = course(np.random.default_rng(0).normal(size=(600, 6)))
    assert genetempo.ihc(apart, correlation="pearson", test=False).module_summary.frame["stability"].min() > 0.95
    assert genetempo.ihc(continuum, correlation="pearson", test=False).module_summary.frame["stability"].mean() < 0.6


def test_a_sweep_has_the_quality_of_each_alpha():
    expression, bare = course(walks(0)), {"resamples": 0, "test": False}
    sweep = genetempo.ipc(expression, sweep=[0.9, 0.5, 0.7], **bare).sweep.frame
    assert sweep["alpha"].to_list() == [0.5, 0.7, 0.9]
    alone = genetempo.ipc(expression, alpha=0.9, **bare).quality.frame
    assert sweep.select("clusters", "davies_bouldin").row(2) == alone.select("clusters", "davies_bouldin").row(0)


@pytest.mark.parametrize("top", [None, 500])
def test_noise_is_seldom_flagged(top):
    runs = []
    for seed, noise in enumerate([*NOISES] * 3):
        design = {"uneven": seed % 2, "replicates": 1 + (seed % 4 == 0), "conditions": 1 + (seed % 5 == 0)}
        expression = noisy_course(seed, 1500, (4, 6, 12)[seed % 3], noise, **design)
        runs.append("modules_tested" in codes(genetempo.ihc(selected(expression, top), resamples=0)))
    assert np.mean(runs) <= 0.1


@pytest.mark.parametrize("method", [genetempo.ihc, genetempo.ipc])
@pytest.mark.parametrize(
    "design", [{"n_times": 10}, {"n_times": 15, "noise": "AR(0.5)"}, {"n_times": 10, "replicates": 2, "conditions": 2}]
)
def test_planted_modules_are_flagged_and_little_else(method, design):
    result = method(noisy_course(0, 2000, planted=5, sd=0.3, **design), resamples=0)
    assert all(flagged_plants(result, 5))
    assert result.quality.frame["significant"][0] <= 6


@pytest.mark.parametrize(("n_genes", "n_times"), [(60, 10), (90, 10), (60, 14)])
def test_opposite_trends_are_flagged_though_they_are_most_of_the_genes(n_genes, n_times):
    assert all(flagged_plants(genetempo.ihc(opposite_trends(0, n_genes, n_times), resamples=0), 2))


@pytest.mark.parametrize("top", [60, 300])
def test_trends_that_were_smoothed_to_lines_are_flagged(top, tmp_path):
    genetempo.write(selected(opposite_trends(0, 2000, 10), top), tmp_path / "top.gt")
    result = genetempo.ihc(genetempo.read(tmp_path / "top.gt", "expression"), resamples=0)
    assert all(flagged_plants(result, 2))
    assert "tested_in_source" in codes(result)


@pytest.mark.parametrize("curves", ["smoothed", "raw"])
def test_selected_genes_are_tested_in_their_source_despite_gaps_and_a_cut_of_the_samples(curves):
    whole = noisy_course(0, 600, 8, replicates=2, conditions=2, planted=3)
    whole = replace(whole, values=np.where(np.random.default_rng(0).random((600, 32)) < 0.1, np.nan, whole.values))
    top = genetempo.select_samples(selected(whole, 200, curves=curves), where=["condition=c1"]).expression
    result = genetempo.ihc(top, resamples=0)
    assert all(flagged_plants(result, 3))
    assert result.quality.frame["significant"][0] == 3
    assert genetempo.evaluate_modules(top, result.modules).quality.frame.equals(result.quality.frame)


@pytest.mark.parametrize("empty", [np.isin(range(12), [1, 4, 7, 10]), np.random.default_rng(0).random((600, 12)) < 0.5])
def test_curves_whose_source_has_too_many_gaps_are_tested_as_they_are(empty):
    whole = noisy_course(0, 600, 12, planted=1, sd=0.1)
    result = genetempo.ihc(selected(replace(whole, values=np.where(empty, np.nan, whole.values)), 200), resamples=0)
    assert "source_too_sparse" in codes(result)


def test_a_trend_in_curves_without_their_source_is_not_taken_for_skew():
    courses = [selected(noisy_course(seed, 3000, 10, planted=2, sd=0.5), 500).without_source() for seed in (0, 4)]
    assert all(all(flagged_plants(genetempo.ihc(one, resamples=0), 2)) for one in courses)


def test_smoothing_alone_does_not_make_the_scatter_about_trends_too_smooth_to_judge():
    courses = [selected(opposite_trends(seed, 3000, 15), 60).without_source() for seed in range(3)]
    assert sum(sum(flagged_plants(genetempo.ihc(one, resamples=0), 2)) for one in courses) >= 3


def test_members_that_selection_left_out_count_in_a_short_course():
    assert sum(flagged_plants(genetempo.ihc(selected(noisy_course(20271, 3000, 6, planted=5, sd=0.3), 500)), 5)) >= 3


@pytest.mark.parametrize("seed", range(2))
def test_noise_that_is_smooth_and_skewed_is_not_flagged(seed):
    expression = noisy_course(seed, 3000, 12, "skewed AR(0.8)")
    assert "no_significant_modules" in codes(genetempo.ihc(expression, resamples=0))


def test_the_trends_among_summed_walks_are_not_flagged():
    top = selected(noisy_course(0, 10_000, 15, "summed walks"), 300)
    assert "no_significant_modules" in codes(genetempo.ihc(top, resamples=0))


@pytest.mark.parametrize(("noise", "n_times", "uneven"), [("summed walks", 12, True), ("dropouts", 8, False)])
def test_noise_that_selection_crowds_together_is_seldom_flagged_even_without_its_source(noise, n_times, uneven):
    courses = [selected(noisy_course(seed, 5000, n_times, noise, uneven), 300).without_source() for seed in range(8)]
    assert sum("modules_tested" in codes(genetempo.ihc(one, resamples=0)) for one in courses) <= 1


def test_noise_that_was_smoothed_to_a_line_and_rounded_is_not_flagged():
    lines = np.outer(np.random.default_rng(0).choice([-0.1, 0.1], 200) * np.linspace(1, 2, 200), np.arange(10))
    assert "no_significant_modules" in codes(genetempo.ihc(course(lines.round(3), scale="log"), resamples=0))


def test_the_power_law_recovers_an_exponent_and_rejects_another_law():
    rng = np.random.default_rng(0)
    sizes = stats.zipf.rvs(1.6, size=400, random_state=rng)
    law = fit_power_law(sizes, rng)
    tail, grid = sizes[sizes >= law.xmin], np.linspace(1.01, 4, 3000)
    likeliest = grid[np.argmin(grid * np.log(tail).mean() + np.log(special.zeta(grid, law.xmin)))]
    assert law.exponent == pytest.approx(likeliest, abs=1e-3)
    assert law.exponent == pytest.approx(1.6, abs=0.1)
    assert share_at_least(1.6, 1, np.arange(1, 50)) == pytest.approx(stats.zipf.sf(np.arange(49), 1.6), rel=1e-6)
    assert fit_power_law(rng.integers(1, 30, 400), rng).p < 0.05
    assert fit_power_law(np.ones(50, int), rng) is None


def test_the_power_laws_p_is_uniform_when_the_law_holds():
    rng = np.random.default_rng(0)
    p = [fit_power_law(stats.zipf.rvs(1.7, size=80, random_state=rng), rng).p for _ in range(40)]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_the_size_distribution_is_cumulative():
    result = genetempo.ihc(course(walks(0, 600, 14)), resamples=0, test=False)
    table, sizes, xmin = result.size_distribution.frame, result.modules.sizes, result.quality.frame["power_law_xmin"][0]
    assert table["observed_share"].to_list() == pytest.approx([np.mean(sizes >= size) for size in table["size"]])
    assert table.drop_nulls()["fitted_share"][0] == pytest.approx(np.mean(sizes >= xmin))


def test_a_simulation_copies_its_template():
    template = genetempo.kmeans(noisy_course(0, 900, 5, conditions=2), k=3, resamples=0, test=False).modules
    data = genetempo.simulate_clusters(template, sigma=0)
    gains = data.expression.values / template.profiles[labels_of(data.truth)]
    assert np.array_equal(data.truth.sizes, template.sizes)
    assert np.ptp(gains, axis=1).max() < 1e-9
    assert np.log(gains[:, 0]).var() == pytest.approx(0.25, abs=0.04)
    assert data.expression.samples["condition"].n_unique() == 2


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("too_many_genes", lambda: genetempo.mcl(course(np.zeros((30_001, 3))))),
        ("too_many_genes", lambda: genetempo.gmm(course(np.zeros((2500, 480))))),
        ("too_many_times", lambda: genetempo.ihc(course(np.zeros((5, 501))))),
        ("too_few_times", lambda: genetempo.ipc(course(walks(0, 20, 2)))),
        ("invalid_parameter", lambda: genetempo.kmeans(course(walks(0, 5)))),
        ("invalid_parameter", lambda: genetempo.kmeans(course(np.vstack([walks(0, 5), np.ones((9, 9))])))),
        ("invalid_parameter", lambda: genetempo.gmm(course(1e6 * walks(0, 50)), standardize=False, ridge=1e-6)),
        ("invalid_parameter", lambda: genetempo.simulate_clusters(n_genes=10)),
        ("ids_do_not_match", lambda: genetempo.evaluate_modules(course(walks(0)), sets_of({"a": ["x", "y"]}))),
        (
            "times_missing",
            lambda: genetempo.ihc(replace(course(walks(0, 9, 3)), samples=pl.DataFrame({"sample": list("abc")}))),
        ),
    ],
)
def test_what_cannot_work_is_refused(code, call):
    with pytest.raises(InputError) as refusal:
        call()
    assert refusal.value.code == code
