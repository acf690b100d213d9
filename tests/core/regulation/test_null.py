import numpy as np
import pytest

from genetempo.core.preparation.series import sample_profiles
from genetempo.core.regulation.null import unrelated
from tests.core.regulation.planted import NULLS, PLANTED


def randomised(expression):
    course = sample_profiles(expression)
    return course.values, unrelated(course.values, course.points, np.random.default_rng(1))


def chance_correlation(values):
    return np.quantile(np.abs(np.corrcoef(values)[np.triu_indices(len(values), 1)]), 0.999)


@pytest.mark.parametrize("name", NULLS)
def test_independent_genes_keep_their_moments_and_their_chance_correlations(name):
    values, null = randomised(NULLS[name](np.random.default_rng(0), 400))
    assert null.mean(axis=1) == pytest.approx(values.mean(axis=1))
    assert null.std(axis=1) == pytest.approx(values.std(axis=1))
    assert chance_correlation(null) == pytest.approx(chance_correlation(values), abs=0.02)


@pytest.mark.parametrize("name", PLANTED)
def test_targets_lose_their_regulators(name):
    expression, effects = PLANTED[name](np.random.default_rng(0), False)
    before, after = ((np.corrcoef(v)[:15] * np.sign(effects))[effects != 0].mean() for v in randomised(expression))
    assert before > 0.6
    assert abs(after) < 0.1
