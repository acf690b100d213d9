import numpy as np
import polars as pl
import pytest
from scipy import stats

from genetempo import Expression
from genetempo.core.modules.partition import numbered, partition_modules
from genetempo.core.modules.summary import summarise
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.series import over_replicates, sample_profiles, sample_series


def matrix(values, **sheet):
    samples = pl.DataFrame({"sample": [f"s{i}" for i in range(values.shape[1])], **sheet})
    return Expression([f"g{i}" for i in range(len(values))], values, samples, "log")


def test_series_follow_replicate_numbers_and_time_with_untimed_samples_last():
    given = matrix(np.ones((1, 5)), time=[1, None, 0, 1, 0], replicate=["10", "2", "10", "2", "2"])
    assert sample_series(given.samples).select("column", "series").rows() == [
        (4, "2"), (3, "2"), (2, "10"), (0, "10"), (1, None)
    ]  # fmt: skip


def test_unlabelled_repeats_of_a_time_become_series_of_their_own():
    assert sample_series(matrix(np.ones((1, 4)), time=[0, 0, 1, 1]).samples)["column"].to_list() == [0, 2, 1, 3]


def test_animals_that_are_sampled_once_are_joined_into_series():
    samples = matrix(np.ones((1, 4)), time=[0, 0, 1, 1], subject=list("abcd")).samples
    assert sample_series(samples)["column", "series"].rows() == [(0, "1"), (2, "1"), (1, "2"), (3, "2")]


def test_gaps_are_filled_in_time_or_else_by_the_mean():
    values = np.array([[0, np.nan, 4, 1, 1, 1, 0, np.nan]])
    course = sample_profiles(matrix(values, time=[0, 1, 4, 0, 1, 4, None, None], replicate=list("aaabbbcc")))
    assert course.values[0] == pytest.approx([0, 1, 4, 1, 1, 1, 0, 7 / 6])
    assert over_replicates(course).values[0] == pytest.approx([0.5, 1, 2.5])


def test_unit_rows_multiply_to_scipys_correlations():
    values = np.random.default_rng(0).integers(5, size=(6, 12)).astype(float)
    ranked, plain = unit_rows(values, "spearman"), unit_rows(values)
    assert ranked @ ranked.T == pytest.approx(stats.spearmanr(values.T).statistic)
    assert plain @ plain.T == pytest.approx(np.corrcoef(values))


@pytest.mark.parametrize("times", [[0, 1, 2, 3], [None] * 4])
def test_labels_become_modules_by_size_with_or_without_times(times):
    course = over_replicates(sample_profiles(matrix(np.random.default_rng(0).normal(size=(5, 4)), time=times)))
    modules = partition_modules(course, numbered(np.array([7, 3, -1, 3, 0]), course.genes))
    assert [set(genes) for genes in modules.to_dict().values()] == [{"g1", "g3"}, {"g0"}, {"g4"}]
    assert summarise(modules, None).frame["shape"].null_count() == (3 if times[0] is None else 0)
