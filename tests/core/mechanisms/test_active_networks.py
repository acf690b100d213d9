from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.stats import false_discovery_control, hypergeom, zscore
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from genetempo import InputError, active_networks
from genetempo.core.mechanisms.edge_clusters import cut_tree, distinct_rows, silhouettes
from tests.builders import sets_of
from tests.core.mechanisms.studies import cautions, matrix, network_of, table_of

DESIGN = {"conditions": 2, "times": 6}
WAVES = {0: [1, 2], 20: [4, 5], 40: [8, 9, 10]}
"""Each regulator is up in these samples, with the ten genes after it."""
EDGES = [(f"g{first}", f"g{first + step}", True) for first in (*WAVES, 60) for step in range(1, 16)]
NETWORK = network_of(EDGES)


def ratios(noise=0.3):
    """The noise is even, so that none of it is two standard deviations out."""
    values = np.random.default_rng(0).uniform(-noise, noise, (600, 12))
    values[:, [0, 6]] = 0
    for first, samples in WAVES.items():
        values[first : first + 11, samples] += 4
    return values


def active(result):
    return set(result.active_edges.frame["sample", "source", "target"].rows())


PLANTED = {(f"s{s}", f"g{first}", f"g{first + step}") for first in WAVES for s in WAVES[first] for step in range(1, 11)}


@pytest.mark.parametrize(("direction", "turn"), [("up", np.positive), ("down", np.negative), ("either", np.abs)])
def test_edges_sizes_and_overlaps_follow_the_definition(direction, turn):
    rng = np.random.default_rng(1)
    values, ends = rng.standard_t(3, (60, 12)), {tuple(pair) for pair in rng.integers(60, size=(1500, 2))}
    values[rng.random(values.shape) < 0.05] = np.nan
    up = turn(zscore(values, ddof=1, nan_policy="omit")) >= 1.5
    expected = {f"s{s}": {(f"g{a}", f"g{b}") for a, b in ends if up[a, s] and up[b, s]} for s in range(12)}
    network = network_of((f"g{a}", f"g{b}", True) for a, b in ends)
    result = active_networks(matrix(values, "g", **DESIGN), network, z=1.5, direction=direction)
    assert active(result) == {(sample, *edge) for sample, edges in expected.items() for edge in edges}
    for sample, *counts in result.sizes.frame["sample", "edges", "regulators", "targets"].rows():
        assert counts == [len(expected[sample]), *(len({edge[end] for edge in expected[sample]}) for end in (0, 1))]
    for a, b, overlap in result.overlaps.frame["a", "b", "overlap"].rows():
        assert overlap == (len(expected[a] & expected[b]) / len(expected[a]) if expected[a] else None)
    tests, edges = result.cluster_regulators.frame, result.network.edges
    p = {
        (cluster, regulator): hypergeom.sf(len(own.filter(cluster=cluster)) - 1, len(edges), len(own), size)
        for cluster, size in edges["cluster"].value_counts().rows()
        for (regulator,), own in edges.group_by("source")
    }
    adjusted = dict(zip(p, false_discovery_control(list(p.values())), strict=True))
    for *key, ours, ours_adjusted in tests["cluster", "regulator", "p", "p_adj"].rows():
        assert (ours, ours_adjusted) == pytest.approx((p[tuple(key)], adjusted[tuple(key)]))


def test_waves_are_clusters_with_their_regulators_and_functions():
    sets = sets_of({f"wave{first}": [f"g{first + step}" for step in range(1, 11)] for first in WAVES})
    result = active_networks(matrix(ratios(), "g", **DESIGN), NETWORK, gene_sets=sets)
    assert active(result) == PLANTED
    assert result.silhouettes.frame.filter("chosen")["k"].item() == 3
    named = dict(result.clusters.frame["specific_regulators", "cluster"].rows())
    terms = dict(result.enrichment.frame["module", "term"].rows())
    assert {regulator: terms[str(cluster)] for regulator, cluster in named.items()} == {
        f"g{n}": f"wave{n}" for n in WAVES
    }
    shares = result.cluster_activity.frame.filter(cluster=named["g20"])["active_share"]
    assert (shares > 0.9).arg_true().to_list() == WAVES[20]


@pytest.mark.parametrize("scale", ["log", "counts"])
def test_levels_show_the_response_and_not_the_abundant_genes(scale):
    rng = np.random.default_rng(2)
    levels = rng.normal(8, 1.5, (600, 1))
    levels[60:76] = 14
    values = levels + ratios(noise=0.1)
    data = matrix(rng.poisson(2**values) if scale == "counts" else values, "g", scale=scale, **DESIGN)
    result = active_networks(data, NETWORK)
    assert (active(result), result.provenance.params["baseline"]) == (PLANTED, "first_time")
    assert active(active_networks(data, NETWORK, baseline="none")) >= {("s0", "g60", "g61"), ("s7", "g60", "g61")}
    untimed = active_networks(replace(data, samples=data.samples.select("sample")), NETWORK)
    assert active(untimed) >= PLANTED


def test_protein_regulators_are_judged_where_proteins_were_measured():
    levels = np.random.default_rng(3).normal(0, 0.3, (100, 12))
    levels[0, [2, 3, 8]] = 5
    proteins = matrix(levels, "p", **DESIGN).take_samples(np.arange(6)[::-1])
    found, modules = table_of([("m", "p0")], "module", "regulator"), sets_of({"m": ["g1", "g2", "g41"]})
    result = active_networks(matrix(ratios(), "g", **DESIGN), NETWORK, proteins, found, modules)
    assert {edge for edge in active(result) if edge[1] == "p0"} == {("s2", "p0", "g1"), ("s2", "p0", "g2")}
    assert result.sizes.frame["protein_edges"].to_list() == [0, 0, 2] + [0] * 9
    roles = dict(result.network.nodes.rows())
    assert [roles[node] for node in ("p0", "g0", "g1")] == ["protein_regulator", "regulator", "target"]
    with pytest.raises(InputError, match="input modules"):
        active_networks(matrix(ratios(), "g", **DESIGN), NETWORK, proteins, found)


def test_late_edges_are_a_cluster_of_their_own():
    edges = active_networks(matrix(ratios(0.01), "g", **DESIGN), NETWORK, late_after=3, z=4.5).network.edges
    assert set(edges.filter(cluster=3)["source"]) == {"g20"}


def test_edges_that_failed_their_test_are_flagged_or_left_out():
    data, network = matrix(ratios(), "g", **DESIGN), network_of(EDGES, significant=pl.col("source") != "g0")
    edges = active_networks(data, network, significant_only=False).network.edges
    assert set(edges.filter(significant=False)["source"]) == {"g0"}
    assert "g0" not in active_networks(data, network).network.nodes["node"]


@pytest.mark.parametrize("network", [network_of([]), network_of([("g100", "g101", True)])])
def test_no_active_edge_gives_empty_outputs(network):
    data, sets = matrix(ratios(), "g", **DESIGN), sets_of({"set": [f"g{n}" for n in range(9)]})
    empty = active_networks(data, network, data, table_of([], "module", "regulator"), sets_of({}), sets, z=4)
    assert cautions(empty) == ["no_active_edges"]
    assert empty.sizes.frame["edges"].to_list() == [0] * 12
    for name, output in active_networks(data, NETWORK, gene_sets=sets).outputs.items():
        assert empty.outputs[name].to_frame().schema == output.to_frame().schema


def test_other_ids_are_refused():
    with pytest.raises(InputError, match="same kind of id"):
        active_networks(matrix(ratios(), "x", **DESIGN), NETWORK)


@given(st.integers(3, 40), st.integers(2, 9), st.integers(0, 1000))
def test_each_merge_joins_the_nearest_clusters(rows, samples, seed):
    flags = np.random.default_rng(seed).random((rows, samples)) < 0.4
    patterns, which, counts = distinct_rows(flags)
    assert (patterns[which] == flags).all()
    cuts, distances = cut_tree(patterns, counts, range(1, len(patterns) + 1)), cdist(flags, flags, "cityblock")
    for k in range(2, min(len(patterns), 6) + 1):
        fine, coarse = cuts[k][which], cuts[k - 1][which]
        means = {(a, b): distances[fine == a][:, fine == b].mean() for a, b in combinations(range(k), 2)}
        (merged,) = [(a, b) for a, b in means if coarse[fine == a][0] == coarse[fine == b][0]]
        assert means[merged] == pytest.approx(min(means.values()))
        if k < rows:
            assert silhouettes(patterns, counts, cuts[k])[which] == pytest.approx(
                silhouette_samples(distances, fine, metric="precomputed")
            )


def test_clusters_match_scipy():
    rng = np.random.default_rng(0)
    flags = (rng.random((6, 60)) < 0.3)[rng.integers(6, size=500)] ^ (rng.random((500, 60)) < 0.02)
    patterns, which, counts = distinct_rows(flags)
    tree = linkage(flags, "average", "cityblock")
    for k, labels in cut_tree(patterns, counts, range(2, 7)).items():
        assert adjusted_rand_score(labels[which], fcluster(tree, k, "maxclust")) == 1
