"""Reports in Chromium, opened from a file as a mailed one is."""

import struct
from contextlib import contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import genetempo
from genetempo import Network, Table
from genetempo.core.journal import Note
from genetempo.reports import Section, report_html
from tests.browser import HOSTILE, LAPTOP, PHONE, launch, wait_until_drawn, watched_page
from tests.builders import course
from tests.reports.pages import partition, random_network, section

browser = pytest.fixture(launch, scope="module", name="browser")


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_report(html, viewport=LAPTOP):
        (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
        with watched_page(browser, path.as_uri(), viewport) as (page, faults):
            page.goto(path.as_uri())
            yield page
            assert not faults

    return open_report


def saved(page, label):
    with page.expect_download() as download:
        page.get_by_label(label, exact=True).first.click()
    return download.value.path().read_bytes()


def svg_texts(content):
    return {
        text.rstrip("\u200b")
        for node in ElementTree.fromstring(content).findall(".//{*}text")
        for text in node.itertext()
    }


def every_mark(names):
    rows = np.arange(len(names)) + 1
    frame = pl.DataFrame({names[0]: names, "n": rows, "p": 0.01 / rows, "z": rows - 2, "best": rows == 1})
    text, titles = names[0], {"x_title": names[1], "y_title": names[2], "color_title": names[3]}
    charts = [
        {"mark": "line", "x": "n", "y": ["p", "n"], "y_error": "p", "marked": "best", "x_rule": 2, "y_log": True},
        {"mark": "point", "x": "n", "y": "p", "color": text, "shape": text, "size": "n", "label": text, "y_rule": 0},
        {"mark": "point", "x": "n", "y": "p", "color": "n", "origin": True, "diagonal": True},
        {"mark": "bar", "x": "n", "y": text, "color": "best"},
        {"mark": "heatmap", "x": text, "y": text, "color": "z", "marked": "best"},
        {"mark": "dots", "x": text, "y": text, "color": "p", "size": "n", "p_adj": "p"},
        {"mark": "bar", "x": "n", "y": text, "per": text},
    ]
    return Table(frame, [{"title": chart["mark"], **titles, **chart} for chart in charts])


def test_every_view_keeps_names_as_text_and_fits_a_phone(opened):
    names = pl.Series(HOSTILE)
    values = np.random.default_rng(0).normal(size=(len(names), 12))
    expression = course(values, [0, 1, 2] * 4, "log", condition=[HOSTILE[0]] * 6 + ["constructor"] * 6)
    expression = replace(expression, genes=names, time_unit=HOSTILE[1])
    modules = genetempo.Modules.from_pairs(pl.DataFrame({"set": HOSTILE[0], "name": None, "gene": names}))
    edges = pl.DataFrame(
        {"source": names, "target": names.shift(1).fill_null(names[0]), "weight": 1.0, "directed": True}
    )
    network = Network(pl.DataFrame({"node": names, "role": names}), edges)
    outputs = {"expression": expression, "modules": modules, "network": network, "table": every_mark(HOSTILE)}
    notes = [Note(code="x", message=HOSTILE[0], caution=True)]
    with opened(
        report_html([section(outputs, notes=notes, params={"a": HOSTILE[0]})], title=HOSTILE[0]), PHONE
    ) as page:
        wait_until_drawn(page)
        assert page.locator("h1").inner_text() == HOSTILE[0]
        assert set(HOSTILE) <= set(page.locator("td").all_text_contents())
        assert not page.locator("main script, main img").count()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        for title in ("The network", "Members", "bar"):
            assert {"=1+1", "__proto__", HOSTILE[0]} <= svg_texts(saved(page, f"Download SVG: {title}"))


def test_figures_download_fit_for_print_and_tables_can_be_searched(opened):
    expression, modules = partition(300, 3, n_times=6)
    expression, modules = replace(expression, time_unit="h"), replace(modules, time_unit="h")
    network = random_network(30, 20)
    network = replace(network, edges=network.edges.with_columns(module=pl.Series(["A"] * 17 + ["B"] * 3)))
    outputs = {"modules": modules, "network": network}
    with opened(report_html([section(outputs, {"expression": expression})])) as page:
        wait_until_drawn(page)
        assert {"Time (h)", "Expression (z-score)"} <= svg_texts(saved(page, "Download SVG: Module profiles"))
        assert {"positive", "negative", "source"} <= svg_texts(saved(page, "Download SVG: The network"))
        for title in ("Module profiles", "The network"):
            picture = saved(page, f"Download PNG: {title}")
            assert picture.startswith(b"\x89PNG")
            assert struct.unpack(">I", picture[16:20])[0] > 1700

        page.get_by_label("Which module").select_option("module B")
        drawn = {text for text in svg_texts(saved(page, "Download SVG: The network")) if text.startswith("g0")}
        assert drawn == {*network.edges["source"][17:], *network.edges["target"][17:]}

        page.get_by_label("Find a node").fill("absent")
        expect(page.get_by_text("Not among the nodes drawn")).to_be_visible()

        page.get_by_label("Module", exact=True).select_option(index=2)
        expect(page.get_by_role("img", name="Members")).to_contain_text("g00299")
        assert "M2" in svg_texts(saved(page, "Download SVG: Profile"))

        members = page.get_by_role("group", name="Members")
        members.get_by_role("button", name="score").click()
        expect(members.locator("td").nth(1)).to_have_text(expression.genes[int(modules.scores.argmin())])
        page.get_by_label("Search Members").fill("G00123")
        expect(members.locator("tbody tr")).to_have_count(1)


def test_long_names_under_a_heat_map_are_not_cut_off(opened):
    first, second, third = (f"top3000_subject0{number}" for number in (1, 5, 6))
    frame = pl.DataFrame({"a": [first, first, second], "b": [second, third, third], "index": [0.1, 0.2, 0.3]})
    titles = {"title": "Agreement", "x_title": "Result", "y_title": "Result", "color_title": "Adjusted Rand index"}
    table = Table(frame, [{"mark": "heatmap", "x": "a", "y": "b", "color": "index", **titles}])
    with opened(report_html([section({"table": table})])) as page:
        wait_until_drawn(page)
        svg = page.locator(".plot svg")
        whole, name = svg.bounding_box(), svg.get_by_text(first).bounding_box()
        assert name["y"] + name["height"] <= whole["y"] + whole["height"]


def test_a_studys_step_is_drawn_when_it_is_opened(opened):
    result = genetempo.sample_qc(partition(200, 4, n_times=6)[0])
    steps = [Section(result.provenance, {}, result.outputs, name) for name in ("first", "second")]
    with opened(report_html(steps)) as page:
        page.get_by_role("link", name="second").click()
        expect(page.locator("#part-2 .plot svg").first).to_be_visible()
        assert not page.locator("#part-1 .plot").count()


def test_a_notebooks_frame_draws_offline(opened):
    with opened(f"<!doctype html><meta charset=utf-8>{partition(60, 2, n_times=5)[1]._repr_html_()}") as page:
        expect(page.frame_locator("iframe").get_by_role("img", name="Module profiles")).to_contain_text("M1")
