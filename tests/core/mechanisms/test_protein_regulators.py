from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from genetempo import InputError, Modules, protein_regulators
from genetempo.core.mechanisms.consensus import own_shares
from genetempo.core.mechanisms.gaps import fill_gaps
from genetempo.core.mechanisms.proteome import match_samples
from genetempo.core.mechanisms.study import Study
from genetempo.core.mechanisms.surrogates import covariance_root, smooth_surrogate
from genetempo.core.mechanisms.validation import FRACTIONS, choose_folds, judge, sequential_p
from tests.builders import course, sets_of
from tests.core.mechanisms.studies import PAPER, cautions, codes, planted, unrelated, walks

SMALL = {"proteins": 40, "modules": 1, "genes": 8}


def found(result):
    return set(result.regulators.frame["module", "regulator"].rows())


@pytest.mark.parametrize("design", [{}, {"mixed": True, "blur": 0.2}, {"order": 0}, {"conditions": 2, "replicates": 2}])
def test_planted_regulators_are_recovered(design):
    study, truth = planted(7, genes=10, **design)
    ours = found(protein_regulators(*study))
    assert len(ours & truth) >= 0.9 * max(len(ours), len(truth))


def test_unrelated_smooth_proteins_pass_the_papers_null_but_not_ours():
    studies = [
        unrelated(seed, proteins=60, modules=4, genes=4, conditions=1, replicates=3, times=5) for seed in range(6)
    ]
    ours = pl.concat(protein_regulators(*study).predictability.frame for study in studies)
    assert (ours["regulators"] > 0).mean() <= 0.1
    assert 0.4 < ours["p"].mean() < 0.8
    shuffled = protein_regulators(*studies[0], null="shuffle", balance=False)
    assert shuffled.predictability.frame["predictable"].mean() > 0.5
    assert "easy_null" in cautions(shuffled)


def test_a_look_alike_among_curves_of_a_few_shapes_is_no_finding():
    """Rotated proteins alone give 7 of these 30 modules a p of 0.05."""
    study = unrelated(0, proteins=600, modules=30, genes=8, waves=True, conditions=2, times=10)
    assert (protein_regulators(*study, permutations=19).predictability.frame["p"] <= 0.05).sum() <= 3


def test_a_module_of_as_many_genes_as_samples_beats_its_decoys():
    """Its noise spreads widely. Decoys that took that for patterns were easier to predict than the module."""
    study, truth = planted(0, proteins=100, modules=8, genes=18, drivers=1, waves=True, conditions=2)
    assert found(protein_regulators(*study, permutations=19)) >= truth


def test_a_p_that_stops_early_is_calibrated():
    draws = np.random.default_rng(0).random((4000, 41))
    p = np.array([sequential_p(row[0], row[1:], 40) for row in draws])
    for level in (1 / 41, 2 / 41, 5 / 20, 5 / 10):
        assert (p <= level).mean() == pytest.approx(level, abs=3 * (level / len(p)) ** 0.5)


def test_surrogates_are_as_smooth_as_the_data_but_unrelated_to_it():
    study = Study.of(*unrelated(0, conditions=2, replicates=2, times=12), 0.5, "mean")
    root, rng = covariance_root(study.x, study.points), np.random.default_rng(0)
    surrogates = [smooth_surrogate(study.x, root, rng) for _ in range(200)]

    def roughness(x):
        """Between neighbours in time, and between replicates."""
        return [np.diff(x.reshape(2, 2, 12, -1), axis=axis).var() for axis in (2, 1)]

    for x in surrogates:
        assert roughness(x) == pytest.approx(roughness(study.x), rel=0.1)
        assert np.abs(x.T @ x - study.x.T @ study.x).max() < 0.01 * len(x)
    assert abs(np.mean([np.corrcoef(x.ravel(), study.x.ravel())[0, 1] for x in surrogates])) < 0.1


def test_units_threads_and_sample_order_change_nothing():
    (mrna, proteins, modules), truth = planted(1, **SMALL)
    plain = protein_regulators(mrna, proteins, modules, threads=1)
    other = replace(proteins, values=proteins.values * 1000).take_samples(np.arange(36)[::-1])
    scaled = protein_regulators(replace(mrna, values=mrna.values / 50), other, modules, threads=3)
    assert found(plain) == found(scaled) == truth
    one, two = plain.regulators.frame, scaled.regulators.frame
    assert two["effect"].to_numpy() == pytest.approx(one["effect"].to_numpy(), rel=1e-3)
    assert two["weight"].to_numpy() * 50_000 == pytest.approx(one["weight"].to_numpy(), rel=1e-3)
    assert protein_regulators(mrna, proteins, modules, threads=3).provenance.outputs == plain.provenance.outputs


def test_the_papers_threshold_depends_on_the_units():
    (mrna, proteins, modules), truth = planted(2, order=0, **SMALL)
    assert found(protein_regulators(mrna, proteins, modules, **PAPER)) == truth
    assert not found(protein_regulators(mrna, replace(proteins, values=proteins.values * 100), modules, **PAPER))


def test_the_per_gene_baseline_is_compared():
    study, truth = planted(3, proteins=40, modules=1, genes=5, order=0)
    both = protein_regulators(*study, method="both", permutations=19)
    alone = protein_regulators(*study, method="lasso", permutations=19)
    assert found(both) == found(alone) == truth
    assert both.cross_validation.frame.filter(method="lasso").drop("fit").equals(alone.cross_validation.frame)
    row = both.comparison.frame.filter(fraction=0.1).row(0, named=True)
    assert row["lasso_proteins"] > row["proteins"]
    assert row["auroc"] > 0.9


def test_z_tests_and_the_choice_of_lambda():
    null = np.random.default_rng(0).normal([[0], [1], [0]], 0.05, (40, 3, 6))
    real = np.array([[0.0, 0.5, 0.76, 0.79, 0.8, 0.95], [1.0] * 6, [0.5] * 6])
    verdict = judge(np.concatenate([real[None], null]), balanced=False)
    z = (real - null.mean(axis=0)) / null.std(axis=0, ddof=1)
    assert verdict.curve["p_r"].to_numpy() == pytest.approx(norm.sf(z[0]))
    assert verdict.curve["p_rmse"].to_numpy() == pytest.approx(norm.cdf(z[1]))
    assert (FRACTIONS[verdict.step], verdict.p) == (0.5, 1 / 41)
    real[0, :5] = 0
    assert not judge(np.concatenate([real[None], null]), balanced=False).predictable


def test_a_look_alike_explains_nothing_of_its_own():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    x[:, 2] = x[:, 0] + 0.3 * x[:, 2]
    shares = own_shares(x, x[:, :2] @ np.array([[2.0], [1.0]]) + rng.normal(size=(200, 1)), 0.01, 3)
    assert shares == pytest.approx([4 / 6, 1 / 6, 0], abs=0.08)


@pytest.mark.parametrize(
    ("series", "wanted", "sizes"),
    [
        ([37], "paper", [3] * 9 + [10]),
        ([8, 8], None, [2, 2, 1, 2, 1, 2, 2, 1, 2, 1]),
        ([5, 6, 7], None, [5, 6, 7]),
        ([3] * 20, None, [6] * 10),
        ([7], None, [1] * 7),
    ],
)
def test_folds(series, wanted, sizes):
    points = pl.DataFrame({"series": np.repeat(np.arange(len(series)), series)})
    assert np.bincount(choose_folds(points, wanted)[1]).tolist() == sizes


def sheet(times, **columns):
    return course(np.zeros((1, len(times))), times, **columns).samples


def test_samples_match_by_design_whatever_their_names_and_units():
    mrna = sheet([0, 1, 0, 1, 0, 1], condition=list("aaaabb"), replicate=list("112211"))
    matching = match_samples(mrna, sheet([60, 0, 60, 30], condition=list("aaaa"), replicate=list("2111")), ("h", "min"))
    assert matching.of_mrna.tolist() == [0, 1, -1, 2, -1, -1]
    assert matching.of_proteins.tolist() == [2, 0, 1, -1]


def test_replicates_that_do_not_pair_are_averaged():
    matching = match_samples(
        sheet([0, 1, 0, 1], replicate=list("1122")), sheet([1, 0], condition=["wt"] * 2), (None, None)
    )
    assert (matching.of_mrna.tolist(), matching.of_proteins.tolist()) == ([0, 1, 0, 1], [1, 0])


def test_untimed_samples_match_by_name():
    (mrna, proteins, modules), truth = planted(4, order=0, **SMALL)
    mrna, proteins = (replace(data, samples=data.samples.select("sample")) for data in (mrna, proteins))
    assert found(protein_regulators(mrna, proteins.take_samples(np.arange(35, 2, -1)), modules)) == truth


def test_gaps_are_filled_within_series_and_absent_courses_left_out():
    (mrna, proteins, modules), _ = planted(5, **SMALL)
    values = proteins.values.copy()
    values[:, 27:] = values[0, :14] = values[1, 0] = values[2, 9:18] = np.nan
    study = Study.of(mrna, replace(proteins, values=values), modules, 0.5, "mean")
    assert study.x.shape == (27, 39)
    assert study.x[0, 0] == pytest.approx(study.x[1:9, 0].mean())
    assert study.x[9:18, 1] == pytest.approx(0)
    told = codes(protein_regulators(mrna, replace(proteins, values=values), modules, permutations=19))
    assert {"empty_samples_left_out", "samples_unmatched", "proteins_left_out", "missing_proteins_filled"} <= set(told)


@pytest.mark.parametrize(("order", "most"), [(1, 0.75), (0, 1.05)], ids=["smooth", "independent"])
def test_regression_fills_gaps_better_than_the_series_mean(order, most):
    rng = np.random.default_rng(0)
    whole = walks(rng, 200, order=order) + rng.normal(20, 3, (200, 1))
    gaps, points = rng.random(whole.shape) < 0.2, Study.of(*planted(0, **SMALL)[0], 0.5, "mean").points
    ours, papers = (fill_gaps(np.where(gaps, np.nan, whole), points, fill) - whole for fill in ("regression", "mean"))
    assert not ours[~gaps].any()
    assert np.linalg.norm(ours) < most * np.linalg.norm(papers)


def test_the_best_of_many_proteins_is_not_credited_with_a_shared_error():
    rng = np.random.default_rng(0)
    x, error = rng.normal(size=(30, 500)), rng.normal(0, 0.7, 30)
    lucky, y = 1 + np.abs(error @ x[:, 1:]).argmax(), np.outer(x[:, 0] + error, np.ones(10))
    assert own_shares(x[:, [0, lucky]], y, 0.01, tried=1).min() > 0.01
    assert (own_shares(x[:, [0, lucky]], y, 0.01, tried=500) > 0.01).tolist() == [True, False]


def test_weak_patterns_tell_regulators_apart_in_few_samples():
    study, truth = planted(0, proteins=300, modules=4, order=0, conditions=2, times=9)
    ours = found(protein_regulators(*study, permutations=19))
    assert len(ours & truth) >= 0.9 * max(len(ours), len(truth))


def test_mirrored_genes_do_not_cancel_the_others():
    (mrna, proteins, modules), truth = planted(2, order=0, **SMALL)
    signs = np.resize([1.0, -1.0], 8)
    signed = Modules.from_pairs(pl.DataFrame({"set": "m0", "name": "", "gene": mrna.genes, "score": signs}))
    turned = protein_regulators(replace(mrna, values=mrna.values * signs[:, None]), proteins, signed, **PAPER)
    assert found(turned) == truth
    assert turned.regulators.frame.equals(protein_regulators(mrna, proteins, modules, **PAPER).regulators.frame)


def test_copies_of_a_protein_do_not_hide_it():
    (mrna, proteins, modules), truth = planted(1, drivers=1, **SMALL)
    ((_, name),) = truth
    values = proteins.values.copy()
    values[[0, -1]] = values[int(name[1:])]
    result = protein_regulators(mrna, replace(proteins, values=values), modules, permutations=19)
    assert result.regulators.frame["regulator"].to_list() in (["p0"], [name], ["p39"])


@pytest.mark.parametrize("proteins", [1, 2])
def test_a_tiny_proteome_still_names_the_regulator(proteins):
    study, truth = planted(1, proteins=proteins, modules=1, drivers=1, order=0)
    assert found(protein_regulators(*study)) == truth


def test_intensities_are_logged_and_their_zeros_are_missing():
    (mrna, proteins, modules), truth = planted(6, **SMALL)
    values = 2 ** (proteins.values + 22)
    values[np.arange(36), np.arange(36)] = 0
    assert found(protein_regulators(mrna, replace(proteins, values=values, scale="linear"), modules)) == truth


def test_no_modules_give_empty_tables():
    study, _ = planted(0, **SMALL)
    full, empty = protein_regulators(*study), protein_regulators(*study[:2], sets_of({}))
    assert cautions(empty) == ["no_modules"]
    for name, table in empty.outputs.items():
        assert table.frame.is_empty()
        assert table.frame.schema == full.outputs[name].frame.schema


def test_wrong_inputs_are_refused():
    (mrna, proteins, modules), _ = planted(0, **SMALL)
    other = proteins.samples.with_columns(pl.col("sample", "condition") + "x")
    for inputs, params, mention in [
        ((mrna, replace(proteins, samples=other), modules), {}, "'c0x'"),
        ((mrna, proteins.take_samples(np.arange(5)), modules), {}, "not 5"),
        ((mrna, proteins.take_samples(np.arange(9)), modules), {"folds": "series"}, "two or more"),
        ((mrna, proteins, sets_of({"m": ["x", "y"]})), {}, "same kind of id"),
        ((mrna, replace(proteins, values=proteins.values * np.nan), modules), {}, "no value"),
    ]:
        with pytest.raises(InputError, match=mention):
            protein_regulators(*inputs, **params)
