import numpy as np
import polars as pl
import pytest
from scipy import stats

from genetempo import coexpression
from genetempo.core.networks.surrogates import Surrogates
from genetempo.core.preparation.series import sample_series
from tests.builders import course
from tests.core.networks.courses import UNRELATED, found_pairs, planted_modules, planted_pairs


@pytest.mark.parametrize(("measure", "points"), [("dtw_mic", 16), ("dtw_mic", 32), ("spearman", 8), ("pearson", 24)])
def test_unrelated_series_give_no_edges(measure, points):
    erring = 0
    for seed, (name, build) in enumerate(UNRELATED.items()):
        edges = coexpression(build(np.random.default_rng(seed), 150, points), measure=measure).network.edges
        erring += edges["significant"].any()
        if name != "periodic":  # series of one period are alike beyond their spectra
            assert 0.015 < (edges["p"] <= 0.05).mean() < 0.08, name
    assert erring <= 1


def test_pearsons_p_on_white_noise_is_students():
    edges = coexpression(UNRELATED["white"](np.random.default_rng(0), 300, 30), measure="pearson").network.edges
    exact = stats.beta.sf(edges["correlation"].to_numpy() ** 2, 0.5, 14)
    ratios = (edges["p"] / exact).filter(exact > 1e-3)
    assert 0.9 < ratios.median() < 1.1
    assert 0.9 < (edges["p"] / exact).filter((exact > 1e-3) & (exact < 1e-2)).median() < 1.1
    assert 0.7 < ratios.min() < ratios.max() < 2.5  # a few genes with an outlier have a wider null of their own


def test_the_rate_is_benjamini_and_hochbergs():
    result = coexpression(planted_modules(0, genes=120)[0], measure="pearson")
    edges = result.network.edges
    np.testing.assert_allclose(edges["fdr"], stats.false_discovery_control(edges["p"]))
    passing = edges.filter("significant")
    assert result.fdr.frame.row(by_predicate=pl.col("fdr") == 0.05) == (0.05, len(passing), passing["weight"].min())


def test_lagged_and_curved_pairs_pass():
    lagged, curved, false = found_pairs(coexpression(planted_pairs(np.random.default_rng(0), 120, rho=0.7)).network)
    assert min(lagged, curved) >= 8
    assert false <= 2


def test_lagged_pairs_pass_though_smooth_and_noisy():
    expression = planted_pairs(np.random.default_rng(0), 120, rho=0.9, noise=0.3)
    lagged, _, false = found_pairs(coexpression(expression, measure="dtw").network)
    assert lagged >= 8
    assert false <= 2


def test_a_short_course_has_edges_where_correlation_finds_them():
    expression, labels = planted_modules(0, genes=120, samples=16, modules=3, noise=(0.15, 0.4))
    network = coexpression(expression).network
    source, target = labels[network.ends[:, network.edges["significant"].to_numpy()]]
    assert len(source) > 200
    assert np.mean(source == target) > 0.95


@pytest.mark.parametrize(("order", "window"), [("replicate_major", None), ("time_major", None), ("time_major", 0)])
def test_the_shifted_correlation_stays_within_each_series(order, window):
    values = np.random.default_rng(0).normal(size=(5, 2, 20))
    expression = course(values.reshape(5, 40), np.tile(range(20), 2), replicate=np.repeat([1, 2], 20))
    network = coexpression(expression, measure="dtw", replicate_order=order, window=window).network
    for (a, b), found in zip(network.ends.T, network.edges["shifted_correlation"], strict=True):
        expected = max(
            np.corrcoef(values[first, :, : 20 - delay].ravel(), values[second, :, delay:].ravel())[0, 1]
            for first, second in ((a, b), (b, a))
            for delay in range(1 if window == 0 else 5)
        )
        assert found == pytest.approx(max(expected, 0), abs=1e-6)


def test_bursts_that_coincide_by_chance_are_no_discovery():
    edges = coexpression(UNRELATED["bursts"](np.random.default_rng(1301), 2000, 16), max_edges=20_000).network.edges
    assert edges["correlation"].max() > 0.99
    assert not edges["significant"].any()


def test_surrogates_keep_the_shape_of_a_burst():
    values = np.random.default_rng(0).normal(0, 0.1, (1, 60))
    values[0, 20:25] = burst = [9, 6, 4, 3, 2]
    surrogates = Surrogates.of(values, sample_series(course(values).samples))
    drawn = surrogates.draw(np.zeros(100, int), np.random.default_rng(0))
    assert len(set(peaks := drawn.argmax(axis=1))) > 20
    assert np.mean([series[peak : peak + 5].tolist() == burst for series, peak in zip(drawn, peaks, strict=True)]) > 0.8


def test_a_perfect_mic_of_sixteen_points_is_no_discovery():
    network = coexpression(UNRELATED["AR 0.8"](np.random.default_rng(0), 600, 16), measure="mic").network
    perfect = network.edges.filter(pl.col("mic") > 1 - 1e-9)
    assert len(perfect) > 100
    assert perfect["p"].min() > 2 / 12870  # one split in that many matches another, even in white noise
    assert not network.edges["significant"].any()


def test_surrogates_keep_values_and_replicates_in_a_ragged_design():
    rng = np.random.default_rng(0)
    times, replicates = np.tile(range(10), 4)[:-3], np.repeat(range(4), 10)[:-3]
    values = (rng.normal(size=(200, 10))[:, times] + rng.normal(0, 0.5, (200, 37))).round(1)
    surrogates = Surrogates.of(values, sample_series(course(values, times, replicate=replicates).samples))
    np.testing.assert_allclose(surrogates.basis.T @ surrogates.basis, np.eye(37), atol=1e-8)
    drawn = surrogates.draw(np.arange(200), rng)
    np.testing.assert_array_equal(np.sort(drawn), np.sort(values))
    agreement = [np.corrcoef(series[:, :10].ravel(), series[:, 10:20].ravel())[0, 1] for series in (values, drawn)]
    assert agreement[1] == pytest.approx(agreement[0], abs=0.06)
    assert abs(np.mean([np.corrcoef(pair)[0, 1] for pair in zip(values, drawn, strict=True)])) < 0.1
