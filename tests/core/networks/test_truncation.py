"""A truncated network never passes for the whole one."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import genetempo
from genetempo import InputError, coexpression, network_distance, network_modules
from tests.core.networks.courses import planted_modules

EXPRESSION = planted_modules(0, genes=90, samples=24, modules=2)[0]
SETTINGS = {"window": 3, "estimator": "mic_e", "alpha": 0.7}


@pytest.fixture(scope="module")
def whole():
    return coexpression(EXPRESSION, **SETTINGS).network


@pytest.fixture(scope="module")
def cut():
    return coexpression(EXPRESSION, max_edges=60, **SETTINGS).network


def saved(network, path, **options):
    genetempo.write(network, path)
    return genetempo.read(path, kind="network", **options)


def him(*networks, **params):
    return network_distance(list(networks), **params).distances.frame["him"].item()


def test_it_is_computed_again(whole, cut, tmp_path):
    stored = saved(cut, tmp_path / "network.gt")
    assert him(whole, stored) < 1e-9
    assert_frame_equal(network_modules(stored).membership.frame, network_modules(whole).membership.frame)


@pytest.mark.parametrize("suffix", ["tsv", "csv", "json", "parquet", "xlsx", "graphml", "cyjs"])
def test_a_file_of_its_edges_is_refused_unless_the_expression_comes_too(whole, cut, tmp_path, suffix):
    read = saved(cut, tmp_path / f"network.{suffix}")
    for refused in (lambda: network_modules(read), lambda: him(whole, read)):
        with pytest.raises(InputError, match="lists only 60 of its 4,005 edges"):
            refused()
    assert_frame_equal(network_modules(read, EXPRESSION).membership.frame, network_modules(whole).membership.frame)


@pytest.mark.parametrize("other", [planted_modules(1, 90, 24)[0], EXPRESSION.take_genes(np.arange(89))])
def test_another_expression_is_refused(cut, tmp_path, other):
    with pytest.raises(InputError, match="does not give its weights"):
        network_modules(saved(cut, tmp_path / "network.tsv"), other)


def test_a_whole_file_is_taken_until_rows_are_removed(whole, tmp_path):
    assert him(whole, saved(whole, tmp_path / "network.tsv")) == 0
    thinned = saved(whole, tmp_path / "network.tsv", min_weight=whole.edges["weight"].median())
    with pytest.raises(InputError, match="lists only"):
        him(whole, thinned)
    assert network_distance([whole, thinned], edges="listed").notes[0].code == "listed_edges_only"
    assert him(whole, thinned, edges="listed") > 0.01


@pytest.mark.parametrize("binary", [False, True])
def test_a_bare_list_that_may_have_been_cut_leads_with_a_caution(cut, binary):
    bare = genetempo.read(cut.edges.select("source", "target", "weight"), kind="network")
    assert "unlisted_pairs" in [note.code for note in network_modules(bare, binary=binary).notes if note.caution]


def test_a_file_without_weights_is_not_taken_for_the_whole_in_silence(cut, tmp_path):
    assert "unlisted_pairs" in [note.code for note in network_modules(saved(cut, tmp_path / "network.sif")).notes]
