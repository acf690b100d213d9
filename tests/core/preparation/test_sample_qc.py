from dataclasses import replace

import numpy as np
import pytest

import genetempo
from genetempo import sample_qc
from tests.core.preparation.courses import TRIPLICATES, Experiment, codes
from tests.needs import shared

RESPONSIVE = replace(TRIPLICATES, conditions=2, genes=2000)
DESIGNS = [
    RESPONSIVE,
    replace(RESPONSIVE, counts=True),
    replace(RESPONSIVE, offsets="subject", missing=0.02),
    Experiment(conditions=2, genes=2000),
]


def flags(result):
    table = result.samples.frame
    return table.filter("outlier").select("sample", "reason").rows(), table.select(
        "sample", "swapped_with"
    ).drop_nulls().rows()


def swapped(data, a, b):
    values = data.values.copy()
    values[:, [a, b]] = values[:, [b, a]]
    return replace(data, values=values)


@pytest.mark.parametrize("design", [*DESIGNS, Experiment(genes=2000), replace(TRIPLICATES, genes=2000)])
def test_sound_experiments_raise_no_flag(design):
    assert [flags(sample_qc(design.simulate(seed))) for seed in range(3)] == [([], [])] * 3


@pytest.mark.parametrize("design", DESIGNS)
def test_a_swap_is_named_and_makes_no_outliers(design):
    result = sample_qc(swapped(design.simulate(), 1, 10))
    assert flags(result) == ([], [("s1", "s10"), ("s10", "s1")])
    assert codes(result)[0] == "likely_swaps"


def test_failed_samples_are_named():
    data, rng = DESIGNS[1].simulate(), np.random.default_rng(0)
    values = data.values.copy()
    values[:, 0], values[:, 7] = 0, rng.binomial(values[:, 7].astype(int), 0.03)
    values[:, 20] = (values[:, 20] * rng.lognormal(0, 1, len(values))).round()
    result = sample_qc(replace(data, values=values))
    assert flags(result) == ([("s0", "empty"), ("s7", "small library"), ("s20", "far from its peers")], [])
    assert result.samples.frame["library_size"].to_list() == values.sum(axis=0).tolist()


def test_components_and_correlations_equal_numpy():
    data = RESPONSIVE.simulate()
    result = sample_qc(data)
    _, sizes, directions = np.linalg.svd(data.values - data.values.mean(axis=1, keepdims=True), full_matrices=False)
    np.testing.assert_allclose(result.samples.frame["pc2"].abs(), np.abs(directions[1] * sizes[1]), atol=1e-8)
    np.testing.assert_allclose(result.components.frame["variance_explained"], sizes[:5] ** 2 / (sizes**2).sum())
    pairs, expected = result.replicate_correlations.frame, np.corrcoef(data.values.T)
    assert (len(pairs), pairs.row(1)) == (36, ("s0", "s2", pytest.approx(expected[0, 2])))
    assert result.samples.frame["replicate_correlation"][0] == pytest.approx(expected[0, 1:3].mean())


def test_a_swap_planted_in_real_counts_is_found():
    folder = shared("data/fission-rnaseq")
    counts = genetempo.read(folder / "counts.tsv.gz", kind="expression", samples=folder / "samples.csv")
    assert flags(sample_qc(counts)) == ([], [])
    assert flags(sample_qc(swapped(counts, 6, 9)))[1] == [("GSM1368279", "GSM1368282"), ("GSM1368282", "GSM1368279")]
