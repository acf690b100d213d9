"""A report as a whole: its text, its size, and its place in notebooks."""

import html
import re
import weakref
from dataclasses import replace

import polars as pl

import genetempo
from genetempo import Table
from genetempo.core.citations import CITATIONS
from genetempo.core.journal import Note
from genetempo.core.kinds import Chart, Reading
from genetempo.reports import methods_text, report_html
from genetempo.reports.report import report_of
from tests.reports.pages import blocks_of, partition, random_network, readable, section

CAUTION, AVERAGED = Note(code="a", message="Take care.", caution=True), Note(code="b", message="Samples were averaged.")
CITED = [CITATIONS["meng2009"], CITATIONS["benjamini1995"]]


def split(expression, key, where=None):
    """The run that hands a repeat its samples."""
    data, params = {"expression": expression}, {"where": [where or key]}
    run = section(data, data, f"expression[{key}]", algorithm="select_samples", params=params)
    run.provenance.inputs["expression"] = "digest"
    return run


def test_the_methods_name_the_parameters_the_steps_and_the_papers():
    params = {"window": 3, "tau": [0.1, 0.25], "centre": True, "open": None}
    paragraph, *papers = methods_text(section({}, params=params, notes=[AVERAGED], citations=CITED).provenance).split(
        "\n\n"
    )
    assert "tdisa (version 1; Meng et al. 2009; Benjamini and Hochberg 1995) to find genes" in paragraph
    assert "window = 3, tau = [0.1, 0.25], centre = true. Samples were averaged." in paragraph
    assert papers == sorted(CITED)


def test_a_result_outlives_its_algorithm():
    assert "<h1>retired</h1>" in report_html([section({}, algorithm="retired")])


def test_findings_and_cautions_come_before_figures():
    text = readable(report_html([section({"modules": partition(60, 3)[1]}, notes=[AVERAGED, CAUTION])]))
    places = [text.index(words) for words in ("3 modules", "Take care.", "data-block", "were averaged", 'id="methods"')]
    assert places == sorted(places)


def test_the_same_result_gives_the_same_file():
    result = genetempo.simulate_modules()
    assert report_of(result) == report_of(result)


def test_large_results_stay_under_five_megabytes():
    expression, modules = partition(20_000, 300)
    report = report_html([section({"modules": modules}, {"expression": expression})])
    assert len(report.encode()) < 5e6
    blocks = blocks_of(report)
    assert (len(blocks["Module"]["choices"]), blocks["Profile"]["rows"]["choice"].n_unique()) == (300, 300)
    assert len(report_html([section({"network": random_network(20_000, 1_000_000)})]).encode()) < 5e6


def test_a_study_holds_one_step_at_a_time_and_can_be_mailed():
    alive = weakref.WeakSet()

    def step(number):
        assert not alive
        expression, modules = partition(5000, 9, seed=number)
        outputs = {"modules": modules, "network": random_network(5000, 30_000, number)}
        alive.update([expression, *outputs.values()])
        facts = {"params": {"window": 3 + number % 2}, "citations": CITED, "notes": [CAUTION] * (number == 3)}
        return section(outputs, {"expression": expression}, f"cluster[subject={number}]", **facts)

    report = report_html(map(step, range(12)), title="Flu", problems=["compare was skipped."], n_sections=12)
    text = readable(report)
    assert len(report) < 5e6
    assert "compare was skipped." in text
    assert "Some steps were skipped" in text
    assert text.count("cluster[subject=7]") == 2  # in the overview, and over its figures
    assert text.count("We ran") == text.count("Bioinformatics 25:1521") == 1
    assert "separately for each of: subject=0; subject=1;" in text
    assert "window = 3 or 4" in text
    assert text.index("cluster[subject=3]") < text.index("Take care.") < text.index("cluster[subject=4]")


def test_a_short_study_keeps_its_tables_whole_and_opens_on_its_modules():
    expression, modules = partition(8000, 20, n_times=6)
    steps = [
        split(expression, "subject=1"),
        section({"network": random_network(20, 30)}, name="network"),
        section({"modules": modules}, name="cluster"),
    ]
    report = report_html(steps)
    assert len(blocks_of(report)["Members"]["rows"]) == 8000
    assert "expression[subject=1]" not in readable(report)
    assert "select_samples" not in readable(report)
    assert "where = [time=0]" in report_html([*steps, split(expression, "subject=1", where="time=0")])
    assert re.findall(r'id="(part-\d)" open', report) == ["part-2"]


def test_a_study_tells_once_how_its_data_was_read_and_names_genes_in_every_step():
    expression = partition(30, 3)[0]
    names = pl.DataFrame({"gene_name": [f"name{number}" for number in range(30)]})
    expression = replace(expression, gene_info=names, reading=Reading(format="table", notes=[AVERAGED]))
    bars = Chart(mark="bar", title="Most rewired", x="change", y="gene", x_title="Change", y_title="Gene")
    outputs = {
        "sizes": Table(pl.DataFrame({"n": [1]})),
        "rewiring": Table(pl.DataFrame({"gene": expression.genes, "change": 1.0}), [bars]),
    }
    splits = [split(expression, f"subject={number}") for number in (1, 2)]
    steps = [*splits, section({"expression": expression}, name="select"), section(outputs, name="distance")]
    text = readable(report := report_html(steps))
    assert text.count("Samples were averaged.") == 1
    assert (
        text.index("30 genes in 24 samples")
        < text.index('id="findings"')
        < text.index("name4")
        < text.index('id="steps"')
    )
    assert blocks_of(report)["Most rewired"]["rows"]["y"][0] == "name0"


def test_two_steps_of_one_algorithm_have_their_own_methods():
    text = report_html([section({}, name=name, params={"window": window}) for name, window in (("a", 3), ("b", 4))])
    assert ("window = 3." in text, "window = 4." in text) == (True, True)


def test_a_study_with_no_finished_step_says_so():
    report = report_html([], problems=["prepare failed.", "cluster was skipped."])
    assert "No step succeeded." in report
    assert "Not every step succeeded" in report


def test_a_notebook_shows_the_reports_figures():
    result = genetempo.simulate_modules()
    assert blocks_of(html.unescape(result._repr_html_())).keys() == blocks_of(report_of(result)).keys()
    assert "Principal components" in blocks_of(html.unescape(result.expression._repr_html_()))
    assert blocks_of(html.unescape(Table(pl.DataFrame({"a": [7]}))._repr_html_()))["1 row"]["rows"].item() == 7
