import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genetempo import InputError
from genetempo.core.journal import journal
from genetempo.core.preparation.profiles import interpolate, profiles
from tests.core.preparation.courses import codes, course

NAN = np.nan


def test_every_change_is_made_and_noted():
    values = [[5, 1, 3, 7, 9], [1, 1, 1, 1, 1], [NAN, 0, 0, 3, 6], [NAN, 1, 2, NAN, 4]]
    with journal() as written:
        found = profiles(course(values, time=[1, 0, 0, 3, 4]))
    assert (found.genes.to_list(), found.points["time"].to_list()) == (["g0", "g2"], [0, 1, 3, 4])
    np.testing.assert_allclose(found.values + np.array([[5.75], [2.5]]), [[2, 5, 7, 9], [0, 1, 3, 6]])
    assert codes(written) == [
        "replicates_averaged",
        "incomplete_genes_left_out",
        "missing_values_filled",
        "constant_genes_left_out",
        "centred",
    ]


def test_conditions_are_centred_apart_and_short_ones_left_out():
    sheet = {"time": [0, 1, 2, 0, 1, 2, 0], "condition": list("bbbaaac")}
    found = profiles(course([[10, 11, 12, 0, 2, 4, 9]], **sheet))
    assert (found.values.tolist(), found.series) == ([[-2, 0, 2, -1, 0, 1]], [slice(0, 3), slice(3, 6)])


def test_ratios_are_not_centred():
    assert profiles(course([[1, 2, 3]], "log_ratio", time=[0, 1, 2])).values.tolist() == [[1, 2, 3]]


def test_a_missed_visit_makes_no_dip():
    found = profiles(course([[0, 1, 2, 3, 10, 11, 13]], time=[0, 1, 2, 3, 0, 1, 3], subject=list("aaaabbb")))
    np.testing.assert_allclose(np.diff(found.values), 1, atol=1e-3)


@given(st.lists(st.none() | st.floats(-9, 9), min_size=2, max_size=9).filter(lambda row: set(row) != {None}))
def test_interpolation_equals_numpy(row):
    values, times = np.array([row], float), np.arange(len(row)) ** 2.0
    seen = ~np.isnan(values[0])
    np.testing.assert_allclose(interpolate(values, times)[0], np.interp(times, times[seen], values[0, seen]), atol=1e-9)


@pytest.mark.parametrize(
    ("times", "message"), [([0, 1, None], "No time is known.*select_samples"), ([0, 1, 1], "at least 3")]
)
def test_what_is_no_time_course_is_refused(times, message):
    with pytest.raises(InputError, match=message):
        profiles(course([[1, 2, 3]], time=times))
