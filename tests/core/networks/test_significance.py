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
    assert 0.7 < ratios.min() < ratios.max() < 1.8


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
