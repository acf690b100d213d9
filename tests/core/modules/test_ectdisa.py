import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

import genetempo
from genetempo import InputError
from tests.builders import course, gene_ids, sets_of, short_course, shuffled
from tests.needs import shared

IDS = gene_ids(600)
SETS = sets_of({"planted": IDS[:40]} | {f"other{n}": IDS[100 + 50 * n : 140 + 50 * n] for n in range(9)})
PULSE = np.array([-1, 0.5, 2, 3, 1.5, -1, -2.5, -2])


def scores(result, truth, background=None):
    return genetempo.score_modules(result.modules, truth, background).scores.frame.row(0, named=True)


def codes(result):
    return [note.code for note in result.notes]


def first_module(result):
    return set(result.modules.to_dict()[result.modules.ids[0]])


def assert_planted_is_first(result):
    assert len(first_module(result) ^ set(IDS[:40])) <= 4


def planted(n_columns, columns, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(600, n_columns))
    values[:40, columns] = PULSE + rng.normal(0, 0.2, (40, 8))
    return values


@pytest.fixture(scope="module")
def on_yeast(yeast, yeast_go):
    return genetempo.ectdisa(yeast, yeast_go)


def test_yeast_gives_the_known_modules(on_yeast):
    summary = on_yeast.module_summary.frame
    best = dict(summary.sort("p", descending=True).select("best_name", "p").iter_rows())
    assert best["nucleolus (CC)"] < 1e-35
    assert best["mitochondrial matrix (CC)"] < 1e-40
    assert summary["significant"].all()
    assert (on_yeast.modules.scores > 0).all()
    assert on_yeast.enrichment.frame.filter(pl.col("p") < 1e-10)["term"].n_unique() >= 150


def test_yeast_enrichment_rows_are_fisher_tests_on_the_measured_genes(on_yeast, yeast, yeast_go):
    members, sets, measured = on_yeast.modules.to_dict(), yeast_go.to_dict(), set(yeast.genes)
    for row in on_yeast.enrichment.frame.sample(200, seed=0).iter_rows(named=True):
        module, term = set(members[row["module"]]), set(sets[row["term"]]) & measured
        assert set(row["genes"].split(";")) == module & term
        assert row["p"] == pytest.approx(hypergeom.sf(len(module & term) - 1, 4381, len(term), len(module)), rel=1e-8)


def test_a_capped_choice_explains_why_fewer_modules_remain(on_yeast):
    notes = {note.code: note.message for note in on_yeast.notes}
    assert "max_modules = 50" in notes["modules_capped"]
    assert f"50 modules chosen, {len(on_yeast.modules)} remain" in notes["modules_superseded"]


def test_the_grid_holds_each_modules_own_score_and_size(on_yeast):
    own = on_yeast.grid.frame.filter("chosen").drop("chosen")
    assert own.equals(on_yeast.module_summary.frame.select(own.columns))


def test_the_papers_procedure_on_yeast(yeast, yeast_go):
    """An independent implementation gave 33 to 40 modules with 93 or 94 terms under 1e-10, and 32 of 40 significant."""
    result = genetempo.ectdisa(yeast, yeast_go, procedure="paper", permutations=99)
    assert 28 <= len(result.modules) <= 45
    assert 85 <= result.enrichment.frame.filter(pl.col("p") < 1e-10)["term"].n_unique() <= 105
    assert set(result.module_summary.frame["significant"]) == {True, False}


def test_influenza_log_intensities_give_the_antiviral_response():
    expression = genetempo.read(shared("data/influenza/subject01_log2.tsv.gz"))
    go = genetempo.read(shared("data/human_go/go_bp.gmt.gz"), kind="gene_sets")
    result = genetempo.ectdisa(expression, go, permutations=19)
    antiviral = result.module_summary.frame.filter(pl.col("best_name").str.contains("response to virus"))
    best = antiviral.sort("p").row(0, named=True)
    assert best["p"] < 1e-29  # an independent implementation reached 3e-32 among the 3,000 most responsive genes
    assert {"IFIT1", "OASL", "RSAD2"} <= set(result.modules.to_dict()[best["module"]])
    assert "centred" in codes(result)


@pytest.mark.parametrize(
    ("mu", "sd", "procedure", "least_f1", "most_modules"),
    [
        (1, 0.3, "default", 0.82, 6.5),
        (0, 0.1, "default", 0.74, 6.5),
        (0, 0.3, "default", 0.48, 6.5),
        (1, 0.3, "paper", 0.66, 13),
    ],
)
def test_planted_modules_are_recovered(mu, sd, procedure, least_f1, most_modules):
    rows = []
    for seed in range(30):
        data = genetempo.simulate_modules(mu=mu, sd=sd, seed=seed)
        result = genetempo.ectdisa(data.expression, data.gene_sets, allow_inverted=mu == 0, procedure=procedure)
        rows.append(scores(result, data.truth) | {"modules": result.module_summary.frame["significant"].sum()})
    mean = pl.DataFrame(rows).mean()
    assert mean["cell_f1"].item() >= least_f1
    assert mean["modules"].item() <= most_modules


@pytest.mark.parametrize(("n_times", "least_f1"), [(5, 0.70), (8, 0.80)])
def test_short_uneven_series_of_log_intensities(n_times, least_f1):
    courses = [short_course(n_times, seed) for seed in range(15)]
    f1 = [scores(genetempo.ectdisa(expression, sets), truth)["gene_f1"] for expression, truth, sets in courses]
    assert np.mean(f1) >= least_f1


@pytest.mark.parametrize(
    ("algorithm", "procedure"), [("ectdisa", "default"), ("ectdisa", "paper"), ("ecisa", "default")]
)
def test_shuffled_annotations_rarely_give_a_significant_module(algorithm, procedure):
    alarms = 0
    for seed in range(100):
        data = genetempo.simulate_modules(n_genes=300, n_modules=3, seed=seed)
        sets = shuffled(data.gene_sets, data.expression.genes, seed)
        result = getattr(genetempo, algorithm)(data.expression, sets, procedure=procedure, threads=1)
        alarms += (alarm := result.module_summary.frame["significant"].any())
        assert codes(result)[0] == ("calibrated" if alarm else "no_significant_modules")
    assert alarms <= 10


def test_without_permutations_nothing_is_called_significant():
    result = genetempo.ectdisa(course(planted(14, slice(3, 11))), SETS, permutations=0)
    assert_planted_is_first(result)
    assert result.enrichment.frame["p_adj"].is_null().all()
    assert result.module_summary.frame["significant"].is_null().all()
    assert codes(result)[0] == "not_calibrated"


@pytest.mark.parametrize("options", [{}, {"distance": "euclidean"}, {"differences": True}, {"size_penalty": "sqrt"}])
def test_a_window_is_reported_in_real_time(options):
    times = [0, 1, 2, 4, 6, 9, 12, 18, 24, 36, 48, 60, 72, 96]
    result = genetempo.ectdisa(course(planted(14, slice(3, 11)), times), SETS, **options)
    assert_planted_is_first(result)
    module = result.module_summary.frame.row(0, named=True)
    assert module["start"] in (2, 4, 6)
    assert module["end"] in (36, 48, 60)
    assert module["best_term"] == "planted"
    assert result.modules.profiles[0, 3:11] == pytest.approx(PULSE, abs=0.25)


def test_a_window_never_spans_two_series():
    values = planted(20, slice(6, 14))
    joined = genetempo.ectdisa(course(values), SETS)
    split = genetempo.ectdisa(course(values, [*range(10)] * 2, condition=["a"] * 10 + ["b"] * 10), SETS)
    assert joined.module_summary.frame["windows"][0] == "6 to 13"
    for active in split.modules.active:
        assert all(series.sum() == 0 or series.sum() >= 6 for series in (active[:10], active[10:]))


def test_replicates_conditions_gaps_and_shuffled_columns_need_no_options():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.4, (600, 32)) + rng.normal(9, 2, (600, 1))
    values[:40, 16:] += np.tile(PULSE, 2)
    values[rng.random(values.shape) < 0.03] = np.nan
    sheet = pl.DataFrame(
        {
            "times": [0.0, 0.5, 1, 2, 4, 8, 24, 48] * 4,
            "condition": ["mock"] * 16 + ["virus"] * 16,
            "replicate": (["1"] * 8 + ["2"] * 8) * 2,
        }
    )
    order = rng.permutation(32)
    result = genetempo.ectdisa(course(values[:, order], scale="log", **sheet[order].to_dict()), SETS)
    assert_planted_is_first(result)
    assert result.module_summary.frame["windows"][0] == "virus: 0 to 48"
    assert {"replicates_averaged", "missing_values_filled", "centred"} <= set(codes(result))


def test_inverted_genes_join_only_on_request_and_score_negative():
    values = planted(14, slice(3, 11))
    values[:20] *= -1
    assert len(first_module(genetempo.ectdisa(course(values), SETS))) <= 23
    result = genetempo.ectdisa(course(values), SETS, allow_inverted=True)
    assert_planted_is_first(result)
    score = dict(result.modules.to_frame().filter(module=result.modules.ids[0]).select("gene", "score").iter_rows())
    assert score[IDS[0]] * score[IDS[39]] < -0.8


@pytest.mark.parametrize(
    ("profile", "shape"),
    [
        ([0, 0, 2, 2, 2, 2, 2, 2, 2, 2], "sustained up"),
        ([-2, -2, -2, -2, -2, -2, -2], "sustained down"),
        ([0, 0, 1, 3, 3, 2, 1, 1, 0, 0, 0, 0], "early peak"),
    ],
)
def test_a_response_in_log_ratios_is_named_against_its_baseline(profile, shape):
    for seed in range(4):
        values = np.random.default_rng(seed).normal(0, 0.3, (600, len(profile)))
        values[:40] += profile
        assert genetempo.ectdisa(course(values), SETS).module_summary.frame["shape"][0] == shape


def test_a_late_response_is_not_called_active_in_the_flat_condition():
    for seed in range(10):
        values = np.random.default_rng(seed).normal(0, 0.2, (600, 12))
        values[:40, 6:] += [0, 0, 0, 0, 1, 2]
        result = genetempo.ectdisa(course(values, [*range(6)] * 2, condition=["a"] * 6 + ["b"] * 6), SETS)
        assert result.module_summary.frame["windows"][0].startswith("b: ")


def test_a_union_of_two_modules_gives_way_to_its_parts():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        values, common = rng.normal(size=(600, 12)), rng.normal(size=12)
        for first in (0, 40):
            values[first : first + 40] = common + 0.7 * rng.normal(size=12) + rng.normal(0, 0.1, (40, 12))
        sets = sets_of({"a": IDS[:40], "b": IDS[40:80], "other": IDS[300:350]})
        assert genetempo.ectdisa(course(values), sets).modules.sizes.max() < 60


def test_a_small_collection_of_abundant_genes_is_not_enriched_for_abundance():
    """Faint and abundant genes drift apart over time, and only abundant ones are annotated, at random."""
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        levels = np.sort(rng.normal(8, 2, 2000))
        values = levels[:, None] + np.outer(levels - 8, np.linspace(-0.3, 0.3, 8)) + rng.normal(0, 0.3, (2000, 8))
        sets = sets_of({str(n): gene_ids(2000)[1400 + rng.choice(600, 80, replace=False)] for n in range(20)})
        alarms += len(genetempo.ectdisa(course(values, scale="log"), sets, permutations=39).modules) > 0
    assert alarms <= 3


def test_ecisa_finds_scattered_times():
    values = np.random.default_rng(0).normal(size=(600, 14))
    values[np.ix_(range(40), [1, 6, 12])] += 5
    result = genetempo.ecisa(course(values), SETS)
    assert_planted_is_first(result)
    assert result.modules.active[0, [1, 6, 12]].all()
    assert result.modules.active[0].sum() <= 4


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from(["default", "paper"]))
def test_row_order_and_threads_change_nothing(seed, threads, procedure):
    data = genetempo.simulate_modules(n_genes=300, seed=seed)
    reordered = data.expression.take_genes(np.random.default_rng(seed).permutation(300))
    one = genetempo.ectdisa(data.expression, data.gene_sets, procedure=procedure, threads=1)
    other = genetempo.ectdisa(reordered, data.gene_sets, procedure=procedure, threads=threads)
    assert one.provenance.outputs == other.provenance.outputs


def test_a_search_that_finds_nothing_gives_empty_tables():
    noise = course(np.random.default_rng(0).normal(size=(600, 30)))
    result = genetempo.ectdisa(noise, SETS, tau_time=0.01, tau_gene=0.01)
    assert [len(output.to_frame()) for output in result.outputs.values()] == [0, 0, 0, 0]
    assert codes(result)[0] == "no_significant_modules"


def test_open_parameters_are_resolved_in_the_provenance(on_yeast):
    params = on_yeast.provenance.params
    assert (params["tau_time"], params["min_times"], params["centre"]) == ([0.1, 0.2, 0.3, 0.5], 6, False)


@pytest.mark.parametrize(
    ("shape", "options", "code", "mention"),
    [
        ((600, 2), {}, "too_few_times", "the longest has 2"),
        ((600, 3), {"differences": True}, "too_few_times", "at least 4"),
        ((600, 8), {"min_times": 9}, "too_few_times", "at least 9"),
        ((30, 8), {}, "too_few_genes", "max_fraction"),
        ((600, 8), {"window": 2}, "invalid_parameter", "odd"),
        ((600, 8), {"permutations": 5}, "invalid_parameter", "19"),
        ((600, 8), {"tau_gene": [0.1, 1.5]}, "invalid_parameter", "tau_gene"),
        ((600, 8), {"min_set_size": 100}, "no_sets_to_test", "100"),
    ],
)
def test_refusals_name_the_cause(shape, options, code, mention):
    with pytest.raises(InputError, match=mention) as refusal:
        genetempo.ectdisa(course(np.random.default_rng(0).normal(size=shape)), SETS, **options)
    assert refusal.value.code == code


def test_sets_with_other_ids_are_refused_with_examples_from_both_sides(yeast):
    with pytest.raises(InputError, match=r"'g00000'.*'Y[A-P][LR]\d{3}") as refusal:
        genetempo.ectdisa(yeast, SETS)
    assert refusal.value.code == "ids_do_not_match"
