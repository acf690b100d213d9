from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from genetempo import InputError, prepare
from genetempo.core.preparation.profiles import profiles
from tests.core.preparation.courses import TRIPLICATES, Experiment, codes, course

NAN = np.nan
COUNTS = replace(TRIPLICATES, counts=True, genes=1000, typical_count=30).simulate()


def test_counts_are_normalised_filtered_and_logged():
    result = prepare(COUNTS)
    normalised = COUNTS.values / result.size_factors.frame["size_factor"].to_numpy()
    np.testing.assert_allclose(result.expression.values, np.log2(normalised[(normalised >= 10).sum(axis=1) >= 3] + 1))
    assert codes(result) == ["normalised", "low_counts_left_out", "log_transformed"]
    assert (result.params["normalization"], result.params["pseudocount"], result.expression.scale) == ("tmm", 1, "log")


def test_algorithms_give_raw_counts_the_same_preparation():
    np.testing.assert_array_equal(profiles(COUNTS).values, profiles(prepare(COUNTS).expression).values)


def test_preparing_twice_changes_nothing():
    once = prepare(COUNTS).expression
    twice = prepare(once)
    np.testing.assert_array_equal(twice.expression.values, once.values)
    assert (codes(twice), twice.size_factors) == (["already_logged"], None)


def test_vst_evens_out_the_variance():
    counts = replace(TRIPLICATES, counts=True, variance_spread=0, typical_count=40).simulate()
    spreads = {}
    for transform in ("log", "vst"):
        values = prepare(counts, transform=transform, min_count=0).expression.values
        by_level = np.array_split(values[np.argsort(values.mean(axis=1))].std(axis=1, ddof=1), 10)
        spreads[transform] = np.array([part.mean() for part in by_level])
    assert spreads["vst"] == pytest.approx(0.3, rel=0.15)
    assert spreads["log"].max() > 2 * spreads["log"].min()


def test_linear_values_get_a_pseudocount_that_suits_them():
    changes = np.random.default_rng(0).normal(0, 0.5, (200, 6))
    ratios = prepare(course(2**changes, "linear")).expression
    np.testing.assert_allclose(ratios.values, changes, atol=1e-12)
    assert ratios.scale == "log_ratio"
    assert prepare(course(2**changes * 1e-5, "linear")).expression.values.std() > 0.25
    intensities = prepare(course([[-5, 255, 1023]], "linear"))
    assert intensities.expression.values.tolist() == [[0, 8, 10]]
    assert "negative_values_raised" in codes(intensities)
    assert codes(prepare(course([[0.1, 0.5, 0.9]], "linear"))) == ["not_logged"]


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_the_intensity_and_iqr_filters(scale):
    values = np.array([[10, 20, 40, 80], [500, 501, 502, 503], [50, 100, 200, 400]])
    result = prepare(course(np.log2(values) if scale == "log" else values, scale), min_intensity=100, min_iqr=0.2)
    assert result.expression.genes.to_list() == ["g2"]
    assert {"faint_genes_left_out", "flat_genes_left_out"} <= set(codes(result))


def test_probes_collapse_by_name():
    probes = replace(course([[1, 5], [7, 8], [3, NAN]]), gene_info=pl.DataFrame({"gene_name": ["A", None, "A"]}))
    genes = prepare(probes, collapse="max").expression
    assert genes.to_frame().rows() == [("A", 3, 5), ("g1", 7, 8)]


def test_gaps_are_filled_within_each_replicates_own_series():
    gappy = course(
        [[0, NAN, 4, NAN, 20, 30], [1, 2, 3, NAN, NAN, NAN]], time=[0, 1, 4] * 2, replicate=["a"] * 3 + ["b"] * 3
    )
    result = prepare(gappy, fill_gaps=True)
    np.testing.assert_array_equal(result.expression.values, [[0, 1, 4, 20, 20, 30], [1, 2, 3, NAN, NAN, NAN]])
    assert {"missing_values_filled", "missing_values_left"} <= set(codes(result))


@pytest.mark.parametrize(("how", "expected"), [("mean", [4, 6]), ("median", [2, 6])])
def test_replicates_are_combined_over_the_values_present(how, expected):
    values, sheet = [[1, 5, 2, NAN, 9, 7]], {"time": [0, 0.5] * 3, "condition": ["wt"] * 6, "batch": list("xyxzxy")}
    combined = prepare(course(values, **sheet), replicates=how).expression
    assert combined.values.tolist() == [expected]
    assert combined.samples.select("sample", "time", "batch").rows() == [("wt_t0", 0, "x"), ("wt_t0.5", 0.5, None)]


def test_ratios_use_each_replicates_own_reference():
    sheet = {"time": [0, 1] * 4, "condition": ["mock"] * 4 + ["flu"] * 4, "replicate": list("aabbaabb")}
    both = course([[1, 2, 11, 13, 2, 6, 13, 19]], **sheet)
    assert prepare(both, control="mock").expression.values.tolist() == [[1, 4, 2, 6]]
    assert prepare(both, baseline_time=0).expression.values.tolist() == [[0, 1, 0, 2, 0, 4, 0, 6]]
    combined = prepare(both, replicates="median", control="mock", baseline_time=0).expression
    assert (combined.values.tolist(), combined.scale) == ([[0, 3.5]], "log_ratio")
    shared = prepare(both, control="mock", exclude_samples=["s0"])
    assert shared.expression.values.tolist() == [[-9, -1.5, 2, 11.5]]
    assert {"control_shared", "samples_left_out"} <= set(codes(shared))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"exclude_samples": ["s9"]}, "no sample 's9'"),
        ({"exclude_samples": ["s0", "s1", "s2"]}, "Every sample"),
        ({"normalization": "tmm"}, "logs already"),
        ({"transform": "vst"}, "needs raw counts"),
        ({"collapse": "max"}, "no column 'gene_name'"),
        ({"control": "Mock"}, "Choose from: 'mock', 'flu'"),
        ({"control": "mock"}, "not sampled at the time of 's2'"),
        ({"baseline_time": 1}, "no sample at time 1"),
    ],
)
def test_what_cannot_work_is_refused_from_the_description(params, message):
    described = course([[1, 2, 3]], time=[0, 0, 1], condition=["mock", "flu", "flu"]).description
    with pytest.raises(InputError, match=message):
        prepare.validate({"expression": described}, params)


def test_filtering_out_every_gene_names_the_fix():
    with pytest.raises(InputError, match="Lower prepare's min_count"):
        prepare(Experiment(counts=True, genes=50).simulate(), min_count=1e9)
