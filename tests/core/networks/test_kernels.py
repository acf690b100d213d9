import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genetempo import InputError
from genetempo.core.networks.all_pairs import descending, strongest
from genetempo.core.networks.dtw import Warper, warping_costs
from genetempo.core.networks.mic import STATISTICS, Mine
from tests.core.networks import naive
from tests.core.networks.expected import reference

SEEDS, WINDOWS = st.integers(0, 10**6), st.none() | st.integers(0, 5)


@pytest.mark.parametrize("estimator", ["mic_approx", "mic_e"])
def test_the_mine_statistics_are_minepys(estimator):
    for case in reference("mic"):
        x, y = np.array([case["x"]], float), np.array([case["y"]], float)
        mine, expected = Mine(x.shape[1], case["alpha"], case["c"], estimator), case[estimator]
        for scores in (mine.scores(x, y, np.True_, True), mine.scores(y, x, np.False_, True)):
            for name in ("mic", *STATISTICS):
                assert scores[name].item() == pytest.approx(expected[name], abs=1e-9), (case["name"], name)
        assert mine.scores(x, y, np.True_, False)["mic"].item() == pytest.approx(expected["mic"], abs=1e-9)


@settings(max_examples=80)
@given(SEEDS, st.integers(4, 34), st.sampled_from([0.6, 0.6, 0.8, 1, 5, 12]), st.sampled_from([0.3, 1, 15, 15]))
def test_mic_of_tied_blocks_matches_the_definition(seed, points, alpha, c):
    values = (np.random.default_rng(seed).normal(size=(3, points)) * [[1], [4], [1000]]).round()
    mine = Mine(points, alpha, c)
    expected = [[naive.mic(x, y, alpha, c) for y in values] for x in values[:2]]
    np.testing.assert_allclose(mine.scores(values[:2], values, np.True_, False)["mic"], expected, atol=1e-12)
    np.testing.assert_allclose(mine.scores(values, values, np.True_, False)["mic"].T[:2], expected, atol=1e-12)


def test_warping_costs_are_dtw_pythons():
    for case in reference("dtw"):
        for result in case["results"]:
            arguments = np.array([case["x"]]), np.array([case["y"]]), result["window"], int(result["step"][-1])
            if result["distance"] is None:
                with pytest.raises(InputError, match="No path"):
                    warping_costs(*arguments)
            else:
                assert warping_costs(*arguments).item() == pytest.approx(result["distance"], rel=1e-9)


@settings(max_examples=25)
@given(SEEDS, st.integers(2, 10), WINDOWS)
def test_costs_and_lags_are_those_of_the_cheapest_path(seed, points, window):
    rng = np.random.default_rng(seed)
    values, clock = rng.normal(size=(35, points)), rng.random(points).cumsum()
    costs, paths = zip(*(naive.warping_paths(values[0], y, window) for y in values), strict=True)
    np.testing.assert_allclose(warping_costs(values[:2], values, window)[0], costs)

    squares = np.pad(np.diff(values) ** 2, ((0, 0), (1, 1)))
    weights = (squares[:, 1:] + squares[:, :-1]) / (4 * squares.sum(axis=1, keepdims=True))
    lags = Warper(values, clock, window).lags(np.zeros(35, int), np.arange(35))
    for lag, own, cheapest in zip(lags, weights, paths, strict=True):
        expected = [
            (clock[j] - clock[i])[1:] @ (np.diff(i) * weights[0, i[1:]] + np.diff(j) * own[j[1:]])
            for i, j in map(np.transpose, cheapest)
        ]
        assert np.abs(lag - np.array(expected)).min() < 1e-5


@given(SEEDS, st.integers(1, 6000), st.sampled_from([3, 10**9]))
def test_selection_and_order_are_those_of_a_stable_sort(seed, count, levels):
    values = np.random.default_rng(seed).integers(levels, size=5000).astype(float)
    values[::61] += levels * (seed % 2)  # which misleads the sample
    order = np.argsort(-values, kind="stable")
    np.testing.assert_array_equal(descending(values), order)
    np.testing.assert_array_equal(strongest(values, count), np.sort(order[:count]))
