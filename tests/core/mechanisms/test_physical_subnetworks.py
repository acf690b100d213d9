import json
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import numpy as np
import polars as pl
import pytest

import genetempo
from genetempo import InputError, physical_subnetworks
from genetempo.core.mechanisms import programme
from genetempo.core.mechanisms.ensemble import solve_ensemble
from genetempo.core.mechanisms.interactome import Interactome
from genetempo.core.mechanisms.pairs import StandIns
from tests.builders import sets_of
from tests.core.mechanisms.studies import cautions, codes, hub_graph, module_1549, network_of, table_of
from tests.needs import shared


def pairs_of(*rows):
    return table_of(rows, "module", "source", "sink")


def small_case(seed, max_length):
    """A random graph whose regulators are often both source and sink, so that directions are contested."""
    rng, size = np.random.default_rng(seed), 11 - max_length
    edges = [
        (a, b, rng.random() < 0.2)
        for a, b in permutations(range(size), 2)
        if rng.random() < (0.05 if max(a, b) < 4 else 0.24)
    ]
    pairs = [pair for pair in permutations(range(4), 2) if rng.random() < 0.5]
    return size, edges, pairs, {0, 1, 2, 3, int(rng.integers(size))}


def naive_paths(size, edges, pairs, max_length):
    directed = {(a, b) for a, b, is_directed in edges if is_directed}
    loose = {(a, b) for a, b, _ in edges if not {(a, b), (b, a)} & directed}
    arcs = directed | loose | {(b, a) for a, b in loose}
    walks = (walk for length in range(max_length) for walk in permutations(range(size), length + 2))
    return directed, {
        walk
        for walk in walks
        if (walk[0], walk[-1]) in pairs
        and set(pairwise(walk)) <= arcs
        and not any((walk[0], node) in pairs for node in walk[1:-1])
    }


def brute_force(paths, directed, free):
    """Every optimum, as the set of its paths, over all orientations and all sets of costly nodes."""
    arcs = {arc for path in paths for arc in pairwise(path)} - directed
    contested, costly = [arc for arc in arcs if arc[::-1] in arcs and arc[0] < arc[1]], set().union(*paths) - free
    outcomes = set()
    for banned in product(*([arc, arc[::-1]] for arc in contested)):
        possible = [path for path in paths if set(banned).isdisjoint(pairwise(path))]
        for nodes in (frozenset(nodes) for size in range(len(costly) + 1) for nodes in combinations(costly, size)):
            used = frozenset(path for path in possible if nodes | free >= set(path))
            outcomes.add(((len({(path[0], path[-1]) for path in used}), -len(nodes)), nodes, used))
    best = max(score for score, _, _ in outcomes)
    optima = [(nodes, used) for score, nodes, used in outcomes if score == best]
    return {used for nodes, used in optima if len(used) == max(len(u) for n, u in optima if n == nodes)}


@pytest.mark.parametrize(("max_length", "relaxations", "cases"), [(2, 60, 120), (3, 60, 60), (2, 0, 12)])
def test_paths_and_optima_equal_brute_force(max_length, relaxations, cases, monkeypatch):
    monkeypatch.setattr(programme, "_MOST_RELAXATIONS", relaxations)  # with none, HiGHS does the whole search
    contested = 0
    for seed in range(cases):
        size, edges, pairs, free = small_case(seed, max_length)
        named = network_of((str(a), str(b), flag) for a, b, flag in edges)
        graph = Interactome(genetempo.Network(pl.DataFrame({"node": list(map(str, range(size)))}), named.edges), None)
        paths = list(graph.candidate_paths(pairs, max_length))
        directed, expected = naive_paths(size, edges, pairs, max_length)
        assert sorted(paths) == sorted(expected)
        arcs = {arc for path in paths for arc in pairwise(path)} - directed
        if (both_ways := sum(arc[::-1] in arcs for arc in arcs) // 2) > 7:
            continue
        contested += both_ways > 0
        optima = brute_force(paths, directed, free)
        used, gap = solve_ensemble(
            paths, free, graph.is_directed, 20 if relaxations else 3, 10, np.random.default_rng(0)
        )
        drawn = {frozenset(path for path, has in zip(paths, column, strict=True) if has) for column in used.T}
        assert gap is None
        assert drawn <= optima
        assert drawn == optima or len(optima) > 2 or not relaxations
    assert contested > cases / 4


def test_equal_optima_are_drawn_equally_often():
    """Any two of x, y and z connect all three sources, and x has a twin."""
    links = {"x": "abT", "X": "abT", "y": "bcT", "z": "acT"}
    graph = network_of((hub, end, False) for hub, ends in links.items() for end in ends)
    result = physical_subnetworks(
        graph, pairs_of(*(("m", source, "T") for source in "abc")), solutions=1000, null_runs=0
    )
    confidence = dict(result.network.nodes["node", "confidence"].rows())
    # The dearest of y, z and the cheaper twin is left out, and that is the twin one time in six.
    assert [confidence[hub] for hub in "xXyz"] == pytest.approx([5 / 12, 5 / 12, 7 / 12, 7 / 12], abs=0.05)


def test_the_papers_module():
    inputs = module_1549()
    result = physical_subnetworks(**inputs, null_runs=0)
    assert result.summary.frame["status", "candidate_paths", "connected_pairs", "costly_intermediates"].row(0) == (
        "optimal",
        92,
        22,
        14,
    )
    certain = result.network.nodes.filter(confidence=1, role="intermediate")["node"]
    assert set(certain) == {"HSPA4", "IRF3", "NCAM1", "STAT3", "TP53", "UBE2D3"}
    theirs = pl.read_csv(shared("reference/regulation/module1549_path_confidence.tsv"), separator="\t")
    assert set(result.paths.frame.filter(confidence=1)["path"]) == set(theirs.filter(confidence=1)["path"])
    authors = pl.read_csv(shared("data/influenza-subnetworks/module1549_candidate_paths.tsv.gz"), separator="\t")
    assert set(result.paths.frame["path"]) == set(authors.filter(pl.col("edges") <= 2)["path"])
    graph, pairs = Interactome(inputs["interactions"], None), inputs["pairs"].frame
    ends, names = zip(graph.find(pairs["source"]), graph.find(pairs["sink"]), strict=True), graph.names.to_list()
    assert {">".join(names[node] for node in path) for path in graph.candidate_paths(ends, 3)} == set(authors["path"])


def test_the_papers_module_is_solved_with_two_intermediates():
    summary = physical_subnetworks(**module_1549(), max_length=3, solutions=3, null_runs=0).summary.frame
    assert summary["status", "connected_pairs", "costly_intermediates"].row(0) == ("optimal", 68, 18)


def test_the_order_of_rows_changes_nothing():
    edges = hub_graph(np.random.default_rng(0), 60, 300).edges["source", "target", "directed"].rows()
    pairs = [("m", f"g{a}", f"g{b}") for a in range(4) for b in range(3, 7) if a != b]
    one, two = (
        physical_subnetworks(network_of(edges[::step]), pairs_of(*pairs[::step]), null_runs=5) for step in (1, -1)
    )
    assert one.nodes.frame["confidence"].min() < 1
    assert one.nodes.frame.equals(two.nodes.frame)
    assert one.summary.frame.equals(two.summary.frame)


def test_paths_name_their_nodes_whatever_the_ids():
    nodes = ("a>b", "c d", "e;f>", "g")
    graph = network_of((*edge, False) for edge in pairwise(nodes))
    paths = physical_subnetworks(graph, pairs_of(("m", "a>b", "g")), max_length=3).paths.frame
    assert paths["source", "via_1", "via_2", "sink"].rows() == [nodes]


def test_a_module_with_too_many_paths_is_named():
    edges = [("s", f"a{i}") for i in range(320)] + [(f"b{i}", "t") for i in range(320)]
    edges += [(f"a{i}", f"b{j}") for i, j in product(range(320), repeat=2)]
    with pytest.raises(InputError, match="Module 'dense' has over 100,000"):
        physical_subnetworks(network_of((*edge, True) for edge in edges), pairs_of(("dense", "s", "t")), max_length=3)


def test_a_solve_that_runs_out_of_time_is_not_called_optimal():
    rng = np.random.default_rng(0)
    edges = [(f"s{source}", f"hub{hub}", False) for source in range(150) for hub in rng.choice(100, 5, replace=False)]
    graph = network_of(edges + [(f"hub{hub}", "T", False) for hub in range(100)])
    pairs = pairs_of(*(("m", f"s{source}", "T") for source in range(150)))
    result = physical_subnetworks(graph, pairs, solutions=2, null_runs=0, time_limit=1e-3)
    row = result.summary.frame.row(0, named=True)
    assert (row["status"], row["connected_pairs"]) == ("time_limit", 150)
    assert 0 < row["gap"] <= 1
    assert "time_limit" in cautions(result)


GRAPH = network_of(
    (a, b, False)
    for path in ("kinase-hub-tf", "prot-hub", "prot-host-kinase", "prot-UBC-tf2", "far-away")
    for a, b in pairwise(path.split("-"))
)
TYPES = table_of([("kinase", "Signalling"), ("tf", "TF"), ("tf2", "tf"), ("far", "tf")], "gene", "type")
TARGETS = network_of(
    (source, gene, True) for source, genes in {"kinase": "abcd", "tf": "abc", "tf2": "cd"}.items() for gene in genes
)


def from_regulators(**params):
    return physical_subnetworks(
        GRAPH,
        module_regulators=table_of(
            [("1", "kinase"), ("1", "tf"), ("1", "tf2"), ("2", "far"), ("3", "tf")], "module", "regulator"
        ),
        network=TARGETS,
        regulator_types=TYPES,
        protein_regulators=table_of([("1", "prot"), ("2", "prot"), ("2", "unknown")], "module", "regulator"),
        preferred=sets_of({"hosts": ["host"]}),
        excluded=sets_of({"sticky": ["UBC"]}),
        **params,
    )


def test_regulators_are_paired_and_a_module_without_a_path_is_reported():
    result = from_regulators()
    assert set(result.pairs.frame.filter(module="1")["source", "sink", "paths"].rows()) == {
        ("kinase", "tf", 1),
        ("prot", "kinase", 2),
        ("prot", "tf", 1),
        ("prot", "tf2", 0),
    }
    assert dict(result.summary.frame["module", "status"].rows()) == {"1": "optimal", "2": "no_path", "3": "no_pairs"}
    assert {"no_path", "regulators_absent"} <= set(codes(result))
    # prot>hub>kinase would cross an edge against kinase>hub>tf.
    assert set(result.paths.frame.filter("significant")["path"]) == {"kinase>hub>tf", "prot>hub>tf", "prot>host>kinase"}
    assert from_regulators(threads=3).provenance.outputs == result.provenance.outputs


def test_cytoscape_gets_roles_and_confidence(tmp_path):
    network = from_regulators().network
    roles = {"prot": "source", "kinase": "source_and_sink", "tf": "sink", "hub": "intermediate", "host": "preferred"}
    for suffix in ("graphml", "cyjs", "sif"):
        genetempo.write(network, tmp_path / f"net.{suffix}")
        again = genetempo.read(tmp_path / f"net.{suffix}", kind="network")
        assert set(again.edges["source", "target", "directed"].rows()) == set(
            network.edges["source", "target", "directed"].rows()
        )
        if suffix != "sif":  # which has no attributes
            assert set(again.nodes["node", "role", "confidence"].rows()) == {(*pair, 1.0) for pair in roles.items()}
    elements = json.loads((tmp_path / "net.cyjs").read_text())["elements"]
    assert {node["data"]["id"]: node["data"]["role"] for node in elements["nodes"]} == roles


def test_stand_ins_keep_type_and_degree():
    degrees, rng = np.repeat([0, 1, 5, 6, 40, 1000], [5, 30, 20, 20, 24, 1]), np.random.default_rng(0)
    stand_ins, nodes = StandIns(degrees, {"tf": np.arange(0, 100, 2)}), np.array([0, 10, 36, 38, 99])
    draws = [stand_ins.draw(nodes, ["tf", "tf", "tf", "tf", None], rng) for _ in range(400)]
    assert all(draw[0] == -1 and draw[36] != draw[38] and degrees[draw[99]] >= 40 for draw in draws)
    assert set(Counter(draw[36] for draw in draws)) == set(range(36, 75, 2))
    crowd = stand_ins.draw(np.arange(5, 35), ["tf"] * 30, rng)
    assert len(set(crowd.values()) - {-1}) == 30


def test_the_null_is_calibrated_and_finds_a_planted_bridge():
    rng = np.random.default_rng(0)
    graph = hub_graph(rng, 400, 2000)
    names = graph.nodes["node"].to_numpy()
    members = {str(module): rng.choice(names, 7, replace=False) for module in range(60)}
    pairs = pairs_of(*((module, a, b) for module, nodes in members.items() for a in nodes[:3] for b in nodes[3:]))
    bridged = network_of(
        [*graph.edges["source", "target", "directed"].rows(), *(("bridge", node, False) for node in members["0"])]
    )
    result = physical_subnetworks(bridged, pairs, solutions=5, null_runs=19)
    p = result.summary.frame["p"]
    assert p[0] == 0.05
    assert (p[1:] <= 0.1).mean() <= 0.17
    assert 0.4 < p[1:].mean() < 0.7
    confidence, fdr = result.nodes.frame.filter(module="0", node="bridge")["confidence", "fdr"].row(0)
    assert confidence == 1
    assert fdr < 0.1 < result.nodes.frame["fdr"].max()


def test_no_regulators_give_empty_outputs():
    nothing, full = table_of([], "module", "regulator"), from_regulators()
    empty = physical_subnetworks(GRAPH, None, nothing, network_of([]), TYPES, nothing)
    assert cautions(empty) == ["no_pairs"]
    for name, output in empty.outputs.items():
        assert output.to_frame().is_empty()
        assert output.to_frame().schema == full.outputs[name].to_frame().schema


@pytest.mark.parametrize(
    ("inputs", "mention"),
    [
        ({}, "Give pairs"),
        ({"pairs": table_of([("a", "b")], "source", "to")}, "lacks the column 'sink'"),
        ({"module_regulators": table_of([("1", "tf")], "module", "regulator"), "network": TARGETS}, "regulator_types"),
        ({"pairs": pairs_of(*(("m", f"ENSG{n}", "ENSG") for n in range(20)))}, "same kind of id"),
        ({"pairs": pairs_of(("m", "prot", "tf")), "regulator_types": table_of([("tf", "x")], "gene", "type")}, "'x'"),
    ],
)
def test_wrong_inputs_are_refused(inputs, mention):
    with pytest.raises(InputError, match=mention):
        physical_subnetworks(GRAPH, **inputs)
