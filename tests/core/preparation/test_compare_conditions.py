from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

from genetempo import InputError, compare_conditions
from genetempo.core.preparation.lag import best_lag
from tests.core.preparation.courses import TRIPLICATES, codes, course

TIMES = np.arange(0.0, 25, 2)


def pulse(peak):
    return 4 * np.exp(-((TIMES - peak) ** 2) / 18)


def test_effects_and_lags_of_planted_differences():
    values = np.random.default_rng(0).normal(8, 0.1, (300, 3, 2, len(TIMES)))
    values[0] += np.array([pulse(13), pulse(10), pulse(10)])[:, None]
    values[1, 2] -= pulse(12)
    values[2, 0] += 3
    sheet = {"time": np.tile(TIMES, 6), "condition": np.repeat(["late", "mock", "other"], 2 * len(TIMES))}
    result = compare_conditions(course(values.reshape(300, -1), **sheet), fdr=0.001)
    found = {row["gene"]: row for row in result.comparison.frame.iter_rows(named=True)}
    assert (result.params["reference"], set(result.expression.genes)) == ("mock", {"g0", "g1"})
    assert (found["g0"]["condition"], found["g0"]["lag"]) == ("late", pytest.approx(3, abs=0.4))
    assert [found["g1"][key] for key in ("condition", "time", "effect")] == ["other", 12, pytest.approx(-4, abs=0.4)]
    level = result.contrasts.frame.filter(gene="g2", condition="late")
    assert (level["mean_difference"].item(), level["lag"].item()) == (pytest.approx(3, abs=0.1), None)


def test_lags_have_a_sign_and_lines_have_none():
    lags, fits = best_lag(
        np.array([pulse(12), pulse(12), TIMES]), np.array([pulse(8), 2 * pulse(13), 3 * TIMES]), TIMES
    )
    assert lags == pytest.approx([-4, 1, 0], abs=0.3)
    assert fits == pytest.approx(1, abs=0.01)


def test_any_shared_course_is_null_even_a_jagged_one():
    data = replace(TRIPLICATES, times=tuple(range(10)), replicates=1, conditions=2).simulate()
    jagged = np.tile(np.random.default_rng(1).normal(0, 2, (len(data.genes), 10)), 2)
    assert (
        0.035
        <= (compare_conditions(replace(data, values=data.values + jagged)).comparison.frame["p"] < 0.05).mean()
        <= 0.065
    )


def test_pairing_removes_each_subjects_own_course():
    design = replace(TRIPLICATES, conditions=2, offsets="subject", planted=0.1)
    data = design.simulate()
    data = replace(data, values=data.values + np.tile(np.random.default_rng(1).normal(0, 1, (design.genes, 18)), 2))
    paired, unpaired = (compare_conditions(data, paired=choice).comparison.frame for choice in (None, False))
    assert paired["selected"].sum() > 300 > 10 * unpaired["selected"].sum()
    null = paired.filter(pl.col("gene").str.strip_prefix("g").cast(int) >= 500)
    assert 0.035 <= (null["p"] < 0.05).mean() <= 0.065


def test_unshared_times_are_noted_and_do_no_harm():
    data = replace(TRIPLICATES, conditions=2).simulate().take_samples(np.arange(4, 36))
    result = compare_conditions(data)
    assert "times_not_compared" in codes(result)
    assert 0.035 <= (result.comparison.frame["p"] < 0.05).mean() <= 0.065


def test_the_t_test_filter_equals_scipy():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 3, 8)) * [[1], [2], [1]]
    values[:, :, 0][rng.random((400, 3)) < 0.2] = np.nan
    result = compare_conditions(course(values.reshape(400, -1), condition=np.repeat(list("abc"), 8)), method="t_test")
    welch = partial(stats.ttest_ind, axis=1, equal_var=False, nan_policy="omit")
    pairs = [(0, 1), (0, 2), (1, 2)]
    p = np.min([welch(values[:, a], values[:, b]).pvalue for a, b in pairs], axis=0)
    table = result.comparison.frame.sort(pl.col("gene").str.strip_prefix("g").cast(int))
    np.testing.assert_allclose(table["p_pair"], p)
    np.testing.assert_allclose(table["p"], np.minimum(3 * p, 1))
    assert set(result.expression.genes) == {f"g{row}" for row in np.flatnonzero(p < 0.01)}
    assert len(result.contrasts.frame) == 1200


@pytest.mark.parametrize(
    ("conditions", "params", "message"),
    [
        ("aaaa", {}, "two or more conditions"),
        (["a", "a", "b", None], {}, "No condition is known for 1 sample"),
        ("abab", {}, "share 0 time points"),
        ("abab", {"reference": "c"}, "no condition 'c'"),
        ("aaab", {"method": "t_test"}, "those with one: 'b'"),
    ],
)
def test_refusals(conditions, params, message):
    described = course([[1, 2, 3, 4]], time=[0, 1, 2, 3], condition=list(conditions)).description
    with pytest.raises(InputError, match=message):
        compare_conditions.validate({"expression": described}, params)


def test_it_is_said_when_no_gene_differs():
    result = compare_conditions(replace(TRIPLICATES, conditions=2, genes=200).simulate(), fdr=1e-9)
    assert (result.expression, result.notes[0].code) == (None, "no_genes_selected")
