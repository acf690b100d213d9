import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import genetempo
from genetempo.core.preparation.quantiles import row_quantiles
from genetempo.core.preparation.size_factors import _central, size_factors
from tests.core.preparation.courses import Experiment, course
from tests.needs import shared

# By typical count: the matrix's sum, edgeR 3.40.2's calcNormFactors and DESeq2 1.38.3's estimateSizeFactorsForMatrix,
# from benchmarks.preparation.ask_peers(matrix, "edger", "deseq2"). Small counts are full of ties.
PEERS = {
    2: (
        49644,
        [0.967463873, 0.985629341, 1.088080218, 0.990699242, 0.975676427, 0.997109978],
        [1.106854086, 1.028721229, 0.64365959, 1.180032478, 1.214996906, 1.102923569],
    ),
    150: (
        3692218,
        [0.963445819, 0.972153929, 0.991524576, 1.023031994, 1.030816547, 1.021088976],
        [1.082678386, 0.949373039, 0.604523649, 1.206606854, 1.249052579, 1.110575602],
    ),
}


@pytest.mark.parametrize("typical", PEERS)
def test_factors_equal_the_peers(typical):
    total, edger, deseq2 = PEERS[typical]
    design = Experiment(counts=True, times=(0, 1, 2), replicates=2, genes=2000, typical_count=typical, planted=0.3)
    counts = design.simulate(5)
    assert counts.values.sum() == total, "NumPy now draws another matrix: ask the peers again"
    assert genetempo.prepare(counts).size_factors.frame["norm_factor"].to_list() == pytest.approx(edger, abs=1e-8)
    factors = genetempo.prepare(counts, normalization="median_of_ratios").size_factors.frame
    assert factors["size_factor"].to_list() == pytest.approx(deseq2, abs=1e-8)


def test_tmm_equals_edger_on_fission_yeast():
    counts = genetempo.read(shared("data/fission-rnaseq/counts.tsv.gz"), kind="expression")
    expected = pl.read_csv(shared("data/fission-rnaseq/edger_tmm.tsv"), separator="\t")
    factors = genetempo.prepare(counts).size_factors.frame
    assert factors["library_size"].to_list() == expected["library_size"].to_list()
    np.testing.assert_allclose(factors["norm_factor"], expected["tmm"], atol=1e-9)


@pytest.mark.parametrize("method", ["tmm", "median_of_ratios"])
def test_genes_that_take_over_a_library_do_not_move_the_others(method):
    counts = np.random.default_rng(0).poisson(np.geomspace(50, 5000, 1000)[:, None] * [1, 2, 1]).astype(float)
    counts[-50:, 2] *= 30
    counts[3, 0] = np.nan
    factors = size_factors(course(counts, "counts"), method)["size_factor"].to_numpy()
    assert factors / factors[0] == pytest.approx([1, 2, 1], rel=0.02)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=40), st.sampled_from([0.05, 0.3]))
def test_trimming_goes_by_mean_rank(values, trim):
    ranks, cut = rankdata(values), int(len(values) * trim)
    assert (
        _central(np.array(values, float), trim).tolist() == ((ranks >= cut + 1) & (ranks <= len(values) - cut)).tolist()
    )


def test_row_quantiles_equal_numpy():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((50, 9)) < 0.2, np.nan, rng.normal(size=(50, 9)))
    np.testing.assert_allclose(row_quantiles(values, 0.25, 0.5), np.nanquantile(values, [0.25, 0.5], axis=1))


def test_counts_that_cannot_be_normalised_are_refused():
    with pytest.raises(genetempo.InputError, match=r"no counts: 's1'.*exclude_samples"):
        genetempo.prepare(course([[50, 0, 70], [20, 0, 30]], "counts"))
    with pytest.raises(genetempo.InputError, match="Use the normalization tmm"):
        genetempo.prepare(course([[50, 0], [0, 30]], "counts"), normalization="median_of_ratios")
