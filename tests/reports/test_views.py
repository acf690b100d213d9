"""What is drawn is what the data says."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import zscore

import genetempo
from genetempo import Modules, Network, Table
from genetempo.reports import report_html
from genetempo.reports.report import report_of
from tests.builders import course
from tests.reports.pages import blocks_of, partition, random_network, readable, section


def drawn(inputs=None, **outputs):
    return blocks_of(report_html([section(outputs, inputs)]))


def part(block, name, choice=0):
    return block["rows"].filter(part=name, choice=choice)


def test_a_module_is_drawn_per_condition_on_the_true_time_axis():
    values = np.random.default_rng(0).normal(size=(6, 12))
    expression = course(values, [0, 1, 24] * 4, "log", condition=["wt"] * 6 + ["ko"] * 6)
    modules = Modules.from_pairs(
        pl.DataFrame({"set": "A", "name": None, "gene": expression.genes[:4], "score": [1.0, 1, 1, -1]})
    )
    profile = drawn({"expression": expression}, modules=modules)["Profile"]

    means = values[:4].reshape(4, 2, 2, 3).mean(axis=2)[:, ::-1].reshape(4, 6)  # ko, then wt
    expected = zscore(means, axis=1) * np.array([1, 1, 1, -1])[:, None]
    centre = part(profile, "centre")
    assert centre.select("series", "time").rows() == [("ko", [0, 1, 24]), ("wt", [0, 1, 24])]
    assert np.ravel(centre["value"].to_list()) == pytest.approx(expected.mean(axis=0), abs=0.006)
    assert part(profile, "member").filter(series="wt")["value"].to_list() == pytest.approx(expected[:, 3:], abs=0.006)
    assert "upside down" in profile["caption"]


def test_members_are_drawn_from_the_best_to_the_worst():
    expression, modules = partition(500, 1)
    labels = part(drawn({"expression": expression}, modules=modules)["Profile"], "member")["label"]
    assert (len(labels), labels[0], labels[-1]) == (50, "g00000", "g00499")


def test_active_windows_reach_halfway_to_the_next_point():
    _, modules = partition(10, 1, n_times=6)
    modules = replace(modules, active=np.array([[True, False, False, True, True, False]]))
    windows = part(drawn(modules=modules)["Profile"], "window")
    assert windows.select(pl.col("time").list.first(), "end").rows() == [(0, 0.5), (2.5, 4.5)]


@pytest.mark.parametrize("inputs", [{}, {"expression": replace(course(np.eye(3)), genes=pl.Series(list("abc")))}])
def test_without_their_matrix_modules_show_their_centres(inputs):
    _, modules = partition(40, 2)
    profile = drawn(inputs, modules=modules)["Profile"]
    assert set(profile["rows"]["part"]) == {"centre"}
    assert part(profile, "centre", 1)["value"][0].to_list() == pytest.approx(zscore(modules.profiles[1]), abs=0.006)


def test_significant_modules_lead():
    _, modules = partition(60, 3)
    summary = Table(pl.DataFrame({"module": modules.ids, "size": modules.sizes, "significant": [False, False, True]}))
    html = report_html([section({"modules": modules, "module_summary": summary})])
    assert "All 60 genes fall in 3 modules. Of the modules, 1 is significant." in html
    assert "<td>M2</td>" in html
    assert "<td>M0</td>" not in html
    choices = blocks_of(html)["Module"]["choices"]
    assert choices[0].startswith("M2")
    assert choices[1].endswith("not significant")


def test_module_sizes_come_with_their_fit():
    _, modules = partition(2000, 60, n_times=3)
    (figure,) = (block for title, block in drawn(modules=modules).items() if "power law" in title)
    observed = figure["rows"].filter(color="Observed share")
    assert observed["y"].to_list() == pytest.approx([np.mean(modules.sizes >= x) for x in observed["x"]], rel=1e-4)


def test_a_network_shows_its_strongest_significant_edges_and_its_hubs():
    network = random_network(300, 5000)
    blocks, passing = drawn(network=network), network.edges.filter("significant")
    edges = blocks["The strongest part of the network"]["edges"]
    ends = "source", "target", "sign"
    assert edges.select(ends).rows() == passing.sort("weight", descending=True).head(600).select(ends).rows()
    hubs = blocks["Hubs"]["rows"]
    assert hubs["x"][0] == passing["source"].value_counts()["count"].max() == len(passing.filter(source=hubs["y"][0]))


def test_figures_call_genes_by_names_that_tell_them_apart():
    expression, modules = partition(5, 1)
    expression = replace(expression, gene_info=pl.DataFrame({"gene_name": ["CLN2", "twin", "twin", None, "g00003"]}))
    blocks = drawn({"expression": expression}, modules=modules, network=random_network(5, 20))
    labels = ["CLN2", "g00001", "g00002", "g00003", "g00004"]
    assert (
        part(blocks["Profile"], "member")["label"].to_list()
        == blocks["The network"]["nodes"]["node"].to_list()
        == labels
    )
    assert blocks["Nodes"]["rows"].filter(node="g00000")["gene_name"].item() == "CLN2"
    assert set(blocks["Edges, strongest first"]["rows"].filter(source="g00000")["source_name"]) == {"CLN2"}


def test_roles_and_negative_weights_are_kept():
    edges = pl.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [0.5, -0.9], "directed": [True, False]})
    nodes = pl.DataFrame({"node": list("abcd"), "role": ["source", None, "sink", "sink"]})
    graph = drawn(network=Network(nodes, edges))["The network"]
    assert graph["edges"].select("source", "sign", "directed").rows() == [("b", -1, False), ("a", 1, True)]
    assert graph["nodes"].rows() == [("a", "source"), ("b", None), ("c", "sink")]


def test_an_expression_shows_its_most_variable_gene_and_its_samples():
    values = np.random.default_rng(1).normal(size=(100, 8))
    values[17, 4:] += 30
    blocks = drawn(expression=course(values, [0, 0, 1, 1, 2, 2, 3, 3], "log"))
    first = blocks["The genes that vary most"]["rows"].filter(order=0, part="mean")
    assert first["label"].to_list() == ["g00017"]
    assert first["value"][0].to_list() == pytest.approx(values[17].reshape(4, 2).mean(axis=1), abs=0.006)
    assert len(blocks["Principal components"]["rows"]) == len(blocks["Replicate agreement"]["rows"]) == 8


@pytest.mark.parametrize(
    "expression",
    [
        course(np.ones((1, 1))),
        course(np.zeros((5, 4)), scale="counts"),
        course(np.full((3, 4), np.nan)),
        course(np.arange(12.0).reshape(3, 4), time=[None] * 4),
        course(np.where(np.eye(4), np.nan, np.arange(16.0).reshape(4, 4)), scale="linear", time=[0, 1, None, 1]),
    ],
)
def test_an_odd_matrix_still_has_a_report(expression):
    modules = Modules.from_pairs(pl.DataFrame({"set": "A", "name": None, "gene": expression.genes}))
    blocks = drawn(expression=expression, modules=modules)
    assert len(blocks["Samples"]["rows"]) == len(expression.samples)


def test_the_dot_plot_holds_only_terms_that_pass():
    data = genetempo.simulate_modules()
    result = genetempo.enrich(data.truth, data.gene_sets, data.expression)
    html = report_of(result)
    dots, passing = blocks_of(html)["Enriched terms"]["rows"], result.enrichment.frame.filter(pl.col("p_adj") <= 0.05)
    assert set(dots.select("x", "label", "size").rows()) == set(passing.select("module", "term", "overlap").rows())
    assert "in 5 modules" in readable(html)


def test_a_cut_table_keeps_its_smallest_p_and_says_so():
    p = np.random.default_rng(0).random(80_000)
    listing = drawn(ranking=Table(pl.DataFrame({"p": p, "total": 123_456_789.0})))["80,000 rows"]
    assert len(listing["rows"]) < listing["total"] == 80_000
    assert listing["rows"]["p"].to_list() == pytest.approx(np.sort(p)[: len(listing["rows"])], rel=1e-5)
    assert listing["rows"]["total"][0] == 123_456_789


def test_a_chart_leaves_out_what_it_cannot_place():
    frame = pl.DataFrame({"a.b": [0, 1, 2, 3, 4], "c[0]": [1.0, np.nan, np.inf, None, 5]})
    chart = {"mark": "line", "title": "T", "x": "a.b", "y": "c[0]", "x_title": "A", "y_title": "C", "x_log": True}
    figure = drawn(table=Table(frame, [chart]))["T"]
    assert figure["rows"].rows() == [(4, 5)]
    assert "leaves out" in figure["caption"]
    assert "T" not in drawn(table=Table(frame.clear(), [chart]))


def scatter(frame, **more):
    chart = {"mark": "point", "title": "T", "x": "x", "y": "y", "x_title": "X", "y_title": "Y"} | more
    return drawn(table=Table(frame, [chart]))


def test_a_thinned_cloud_keeps_its_lone_points():
    x, y = np.random.default_rng(0).normal(size=(2, 60_000))
    x[50_001], y[40_003] = 12, -12
    figure = scatter(pl.DataFrame({"x": x, "y": y}))["T"]
    assert 1000 < len(figure["rows"]) <= 4000
    assert (figure["rows"]["x"].max(), figure["rows"]["y"].min()) == (12, -12)
    assert "only some" in figure["caption"]


def test_a_menu_that_was_cut_says_so():
    frame = pl.DataFrame({"x": 1, "y": 2, "module": range(230)})
    assert len(scatter(frame, per="module")["Module (the first 200 of 230)"]["choices"]) == 200


def test_rings_and_rules_are_explained_and_a_diagonal_has_equal_axes():
    frame = pl.DataFrame({"x": [1.0, 2], "y": [5.0, 11], "chosen": [True, False]})
    figure = scatter(frame, marked="chosen", y_rule=6, diagonal=True)["T"]
    assert figure["caption"] == "Dashed: Y = 6; equal values. Ringed: chosen."
    assert [figure["spec"]["layer"][0]["encoding"][axis]["scale"]["domain"] for axis in "xy"] == [
        pytest.approx([0.2, 11.8])
    ] * 2


def test_a_chart_says_when_no_point_is_marked():
    frame = pl.DataFrame({"x": [1, 2], "y": [1, 2], "significant": False})
    assert scatter(frame, marked="significant")["T"]["caption"] == "No point is significant."


def test_signed_cells_have_one_scale_both_ways():
    figure = scatter(pl.DataFrame({"x": ["a", "b"], "y": "c", "z": [-0.1, 2]}), mark="heatmap", color="z")["T"]
    assert figure["spec"]["layer"][0]["encoding"]["color"]["scale"]["domain"] == [-2, 2]


def test_terms_that_fail_are_not_called_enriched():
    frame = pl.DataFrame({"x": ["M1"], "y": ["term"], "p": [0.01], "p_adj": [0.9]})
    assert "Best terms, none of them significant" in scatter(frame, mark="dots", color="p", p_adj="p_adj")


@pytest.mark.parametrize(
    ("hours", "unit", "shown"),
    [
        ([2 / 3, 5 / 6, 13 / 3], "min", [40, 50, 260]),
        ([0, 0.5, 8], "h", [0, 0.5, 8]),
        ([0, 0.25, 48], "h", [0, 0.25, 48]),
        ([0, 168, 672], "d", [0, 7, 28]),
    ],
)
def test_times_are_drawn_in_the_unit_that_reads_best(hours, unit, shown):
    expression, modules = partition(30, 1, n_times=3)
    expression = replace(
        expression, samples=expression.samples.with_columns(time=pl.Series(hours, dtype=float)), time_unit="h"
    )
    points = expression.samples.select(series="condition", time="time")
    modules = replace(modules, points=points, time_unit="h", active=np.array([[True, True, False]]))
    summary = pl.DataFrame({"module": modules.ids, "size": 30, "windows": f"line 2: {hours[0]:g} to {hours[1]:g}"})
    sizes = Table(
        pl.DataFrame({"x": hours, "y": 1}, strict=False),
        [{"mark": "line", "title": "T", "x": "x", "y": "y", "x_title": "Time (h)", "y_title": "Y"}],
    )
    html = report_html(
        [section({"modules": modules, "summary": Table(summary), "expression": expression, "sizes": sizes})]
    )
    blocks = blocks_of(html)
    for title in ("Profile", "The genes that vary most"):
        assert blocks[title]["spec"]["facet"]["title"] == f"Time ({unit})"
        assert blocks[title]["rows"]["time"][0].to_list() == shown
    assert (blocks["T"]["tips"]["x"], blocks["T"]["rows"]["x"].to_list()) == (f"Time ({unit})", shown)
    assert f"<td>line 2: {shown[0]} to {shown[1]}</td>" in html
    assert blocks["Samples"]["rows"]["time_h"].to_list() == pytest.approx(hours, rel=1e-5)
    assert "not to scale" in blocks["Heat map of the 30 most variable genes"]["caption"]


def test_an_edge_that_modules_share_counts_once():
    edges = pl.DataFrame({"source": list("aaabb"), "target": list("cccde"), "module": list("ABCAA")})
    network = Network(pl.DataFrame({"node": list("abcde")}), edges.with_columns(weight=1.0, directed=True))
    assert drawn(network=network)["Hubs"]["rows"].select("y", "x").rows() == [("b", 2), ("a", 1)]
