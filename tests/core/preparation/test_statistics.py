"""The parts of the two tests against their definitions, and the whole against null and planted data."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import make_smoothing_spline

from genetempo import prepare
from genetempo.core.fdr import benjamini_hochberg
from genetempo.core.preparation.effects import Design, Effects
from genetempo.core.preparation.groups import membership
from genetempo.core.preparation.quadratic_forms import ratio_tail
from genetempo.core.preparation.spline import Spline
from genetempo.core.preparation.variance_prior import with_prior
from tests.core.preparation.courses import NULL_DESIGNS, POWER_DESIGNS, TRIPLICATES, p_values

# By design, counts and conditions: limma 3.54.1's best power with 3, 4 or 5 spline terms on simulate(7), from
# benchmarks.peers.preparation.ask_peers(matrix, "limma3", "limma4", "limma5").
LIMMA_POWER = {
    ("12 times", False, 1): 0.622,
    ("12 times", True, 1): 0.534,
    ("12 times", False, 2): 0.692,
    ("12 times", True, 2): 0.552,
    ("6 x 3", False, 1): 0.710,
    ("6 x 3", True, 1): 0.588,
    ("6 x 3", False, 2): 0.758,
    ("6 x 3", True, 2): 0.646,
}


def test_the_spline_equals_scipy():
    times, replicates = np.array([0, 0.01, 0.05, 0.2, 0.5, 0.6, 1]), np.array([1, 3, 2, 1, 1, 2, 3])
    means = np.random.default_rng(0).normal(size=7)
    expected = make_smoothing_spline(times, means, w=replicates, lam=1e-3)(times)
    np.testing.assert_allclose(
        Spline.over(times * 48 + 5, replicates).smooth(means[None], 1e-3)[0], expected, atol=1e-9
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_effects_are_what_each_column_takes_from_the_residual(weighted):
    rng = np.random.default_rng(0)
    design = Design(np.arange(12) % 3, np.arange(12) // 6, rng.normal(size=(12, 4))[:, [0, 1, 1, 2, 3]])
    values = np.where(rng.random((30, 12)) < 0.1, np.nan, rng.normal(8, 1, (30, 12)))
    weights = rng.uniform(0.2, 5, values.shape) if weighted else np.ones(values.shape)
    effects = design.fit(values, weights if weighted else None)
    columns = np.hstack([membership(design.groups), membership(design.other_groups), design.shapes])
    for gene, seen in enumerate(~np.isnan(values)):
        root = np.sqrt(weights[gene, seen])
        x, y = columns[seen] * root[:, None], values[gene, seen] * root
        left = [np.sum((y - x[:, :n] @ np.linalg.lstsq(x[:, :n], y)[0]) ** 2) for n in range(5, 11)]
        np.testing.assert_allclose(np.nan_to_num(effects.squares[gene]), -np.diff(left), atol=1e-8)
        assert effects.residual[gene] == pytest.approx(left[-1], abs=1e-8)
        assert effects.residual_df[gene] == seen.sum() - np.linalg.matrix_rank(x)


@pytest.mark.parametrize(("above", "below"), [(1, 4), (3, 8), (10, 40)])
def test_equal_weights_give_the_f_distribution_far_into_its_tail(above, below):
    p = np.array([0.9, 0.5, 0.05, 1e-3, 1e-8, 1e-14])
    ratios = stats.f.isf(p, above, below) * above / below
    found = ratio_tail(ratios, np.ones(above), np.zeros(above), np.ones((6, above), bool), np.full(6, float(below)))
    np.testing.assert_allclose(found, p, rtol=0.2)
    assert found[2] == pytest.approx(0.05, rel=0.055)


def test_unequal_weights_give_uniform_p_values():
    squares, weights = np.random.default_rng(0).chisquare(1, (100_000, 6)), np.array([1, 0.9, 0.6, 0.3, 0.1, 0.02])
    ratios = squares @ weights / (squares @ (1 - weights))
    p = ratio_tail(ratios, weights, 1 - weights, squares > 0, np.zeros(len(ratios)))
    assert [np.mean(p < cut) for cut in (0.01, 0.05, 0.5)] == pytest.approx([0.01, 0.05, 0.5], rel=0.1)


def test_the_variance_prior_is_recovered():
    rng, levels = np.random.default_rng(0), np.linspace(0, 1, 20_000)
    df, typical = rng.integers(1, 5, len(levels)).astype(float), np.exp(2 * levels)
    residual = typical * 6 / rng.chisquare(6, len(levels)) * rng.chisquare(df)
    moderated = with_prior(Effects(np.empty((len(df), 0)), residual, df), levels)
    prior_df = moderated.residual_df - df
    assert prior_df == pytest.approx(6, rel=0.1)
    assert np.median((moderated.residual - residual) / prior_df / typical) == pytest.approx(1, rel=0.05)


def test_benjamini_hochberg_equals_scipy():
    p = np.random.default_rng(0).random(200).round(2) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p), stats.false_discovery_control(p))


@pytest.mark.parametrize(("counts", "conditions"), [(False, 1), (True, 1), (False, 2), (True, 2), (False, 3)])
@pytest.mark.parametrize("name", [name for name, design in NULL_DESIGNS.items() if design.genes > 100])
def test_null_data_give_five_percent(name, counts, conditions):
    design = replace(NULL_DESIGNS[name], counts=counts, conditions=conditions)
    p = p_values(replace(design, genes=8000).simulate(100))
    assert 0.035 <= np.mean(p[~np.isnan(p)] < 0.05) <= 0.065


@pytest.mark.parametrize(("conditions", "ratio"), [(1, {"baseline_time": 0}), (2, {"control": "c0"})])
def test_ratios_with_replicates_stay_calibrated(conditions, ratio):
    logs = replace(TRIPLICATES, conditions=conditions).simulate()
    assert 0.035 <= np.mean(p_values(prepare(logs, **ratio).expression) < 0.05) <= 0.065


def test_small_panels_of_noise_give_five_percent_and_seldom_a_discovery():
    runs = [p_values(NULL_DESIGNS["12 times, 100 genes"].simulate(seed)) for seed in range(100, 220)]
    assert 0.035 <= np.mean(np.array(runs) < 0.05) <= 0.065
    assert np.mean([benjamini_hochberg(p).min() <= 0.05 for p in runs]) <= 0.1


@pytest.mark.parametrize(("name", "counts", "conditions"), LIMMA_POWER)
def test_power_is_no_lower_than_limmas(name, counts, conditions):
    experiment = replace(POWER_DESIGNS[name], counts=counts, conditions=conditions)
    power, false = experiment.score(p_values(experiment.simulate(7)))
    assert power >= LIMMA_POWER[name, counts, conditions]
    assert false < 0.08


@pytest.mark.parametrize("conditions", [1, 2])
def test_six_unreplicated_times_still_find_responses(conditions):
    """The line between response and noise has to move for this."""
    experiment = replace(POWER_DESIGNS["6 uneven times"], conditions=conditions)
    power, false = experiment.score(p_values(experiment.simulate(7)))
    assert power >= 0.1
    assert false < 0.08
