import numpy as np
import pytest

import genetempo
from genetempo.core.preparation.scale import recognise_scale
from genetempo.core.preparation.standard import standard_preparation
from tests.core.preparation.courses import Experiment, course
from tests.needs import shared

rng = np.random.default_rng(0)
COUNTS = Experiment(counts=True, genes=12_000, planted=0.3, typical_count=400).simulate().values.copy()
COUNTS[::4] = rng.poisson(0.3, COUNTS[::4].shape)
LOGS = Experiment(genes=2000, planted=0.5).simulate().values
CENTRED = LOGS - LOGS.mean(axis=1, keepdims=True)
RATES = COUNTS / rng.lognormal(7.5, 0.7, (len(COUNTS), 1))
TPM, CPM = RATES / RATES.sum(axis=0) * 1e6, (COUNTS + 0.5) / COUNTS.sum(axis=0) * 1e6
FRACTIONAL = COUNTS * rng.uniform(0.9, 1, COUNTS.shape)

CASES = {
    "counts": (COUNTS, "counts"),
    "counts with gaps": (np.where(rng.random(COUNTS.shape) < 0.1, np.nan, COUNTS), "counts"),
    "shallow counts": (rng.poisson(rng.gamma(1, 2, (500, 1)), (500, 8)).astype(float), "counts"),
    "Salmon": (np.where(rng.random((len(COUNTS), 1)) < 0.15, COUNTS, FRACTIONAL.round(3)), "counts"),
    "length-scaled counts": (FRACTIONAL, "counts"),
    "TPM": (TPM, "linear"),
    "TPM to one decimal": (TPM.round(1), "linear"),
    "FPKM": ((TPM / 5).round(2), "linear"),
    "intensities": (2**LOGS, "linear"),
    "intensities with a floor": (np.maximum(2**LOGS, 50), "linear"),
    "intensities below background": (2**LOGS + rng.normal(-30, 40, LOGS.shape), "linear"),
    "mass spectrometry": ((2**LOGS * 1e5).round(), "linear"),
    "fold changes": (2**CENTRED, "linear"),
    "logs": (LOGS, "log"),
    "logs with one stray value": (np.where(LOGS.max() == LOGS, 999, LOGS), "log"),
    "whole-number logs": (LOGS.clip(0).round(), "log"),
    "whole-number log counts": (np.log2(COUNTS + 1).round(), "log"),
    "log2(TPM + 1)": (np.log2(TPM + 1), "log"),
    "log10(TPM + 1)": (np.log10(TPM + 1), "log"),
    "logCPM": (np.log2(CPM), "log"),
    "VST": (standard_preparation(course(COUNTS, "counts"), transform="vst").expression.values, "log"),
    "log-ratios": (CENTRED, "log_ratio"),
    "z-scores": (CENTRED / CENTRED.std(axis=1, keepdims=True), "log_ratio"),
    "lasting ratios to time 0": (rng.normal(size=(300, 1)) * [0, 1, 1, 1, 1], "log_ratio"),
    "centred intensities": (2**LOGS - (2**LOGS).mean(axis=1, keepdims=True), "log_ratio"),
}


@pytest.mark.parametrize("name", CASES)
def test_simulated_scales(name):
    values, scale = CASES[name]
    assert recognise_scale(values) == scale


@pytest.mark.parametrize(
    ("file", "scale"),
    [
        ("fission-rnaseq/counts.tsv.gz", "counts"),
        ("forms/salmon.merged.gene_counts.tsv", "counts"),
        ("forms/featurecounts.txt", "counts"),
        ("forms/maxquant_lfq_proteinGroups.txt", "linear"),
        ("dream4-size100/net1_expression.tsv.gz", "linear"),
        ("influenza/subject01_log2.tsv.gz", "log"),
        ("influenza/top3000_subject05.tsv.gz", "log_ratio"),
        ("er-stress-mrna-protein/mrna.tsv.gz", "log_ratio"),
        ("er-stress-mrna-protein/protein.tsv.gz", "log_ratio"),
        ("yeast-stress/expression.tsv.gz", "log_ratio"),
        ("yeast_cell_cycle/cdc15.tsv", "log_ratio"),
    ],
)
def test_real_scales(file, scale):
    assert recognise_scale(genetempo.read(shared(f"data/{file}"), kind="expression").values) == scale


@pytest.mark.parametrize("name", CASES)
def test_nothing_is_logged_twice_even_if_saved_and_read_again(name):
    once = standard_preparation(course(*CASES[name]), min_count=0).expression.values
    again = standard_preparation(course(once, recognise_scale(once))).expression.values
    np.testing.assert_array_equal(once, again)
