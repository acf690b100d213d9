"""Tiny, ragged and empty matrices give a sound result or an InputError, never a crash or a NumPy warning."""

import numpy as np
import polars.selectors as cs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import genetempo
from tests.core.preparation.courses import course

REQUESTS = [
    ("prepare", {"transform": "vst", "min_iqr": 0.1, "normalization": "median_of_ratios"}),
    ("prepare", {"fill_gaps": True, "replicates": "median", "baseline_time": 0}),
    ("prepare", {"replicates": "mean", "control": "a"}),
    ("select_genes", {"n_genes": 3}),
    ("select_genes", {"n_genes": 3, "method": "carey"}),
    ("compare_conditions", {"fdr": 1}),
    ("compare_conditions", {"method": "t_test"}),
    ("sample_qc", {}),
]


def odd_matrix(seed):
    rng = np.random.default_rng(seed)
    genes, samples, scale = rng.choice([1, 3, 60]), rng.integers(1, 25), rng.choice(["counts", "linear", "log"])
    values = rng.poisson(rng.choice([0.5, 30]), (genes, samples)).astype(float)
    values[rng.random(values.shape) < rng.choice([0, 0.1, 0.7])] = np.nan
    sheet = {
        "time": rng.integers(rng.integers(1, 8), size=samples),
        "condition": rng.choice(list("abc")[: rng.integers(1, 4)], samples),
        str(rng.choice(["subject", "replicate", "series", "batch"])): rng.choice(list("xyz"), samples),
    }
    return course(values, str(scale), **sheet)


@pytest.mark.parametrize(("name", "params"), REQUESTS)
@given(seed=st.integers(0, 10**6))
@settings(max_examples=60)
def test_a_result_or_a_refusal(name, params, seed):
    try:
        outputs = getattr(genetempo, name)(odd_matrix(seed), **params).outputs
    except genetempo.InputError as refusal:
        code, outputs = refusal.code, {}
    else:
        code = None
    assert code not in ("invalid_data", "duplicate_ids")  # those would be our own output failing its checks
    for output in outputs.values():
        frame = output.to_frame()
        assert all(column.is_finite().all() for column in frame.select(cs.float()))
        assert "p" not in frame.columns or frame["p"].is_between(0, 1).all()
