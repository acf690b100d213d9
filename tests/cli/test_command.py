import json
import os
import pty
import subprocess
import sys

import polars as pl
import pytest

import genetempo
from genetempo.core.catalogue import CATALOGUE
from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.service.servers import GENETEMPO, PLUGINS, Stack, clean_environment, spare_port


def table(path):
    return pl.read_csv(path, separator="\t")


def provenance(folder):
    return json.loads((folder / "provenance.json").read_text())


def test_help_imports_nothing_heavy():
    script = "import sys; from genetempo.cli import app; app(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "demo" in printed
    assert not {"numpy", "polars", "numba", "pydantic", "fastapi", "sqlalchemy"} & set(printed.split())


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_input_and_parameter_has_a_flag(command, name):
    status, printed, _ = command("run", name, "--help")
    declared = getattr(genetempo, name)
    assert status == 0
    for flag in [*declared.params.model_fields, *(port.name for port in declared.inputs)]:
        assert f"--{flag.replace('_', '-')}" in printed


def test_simulate_search_and_score_through_files(command, tmp_path):
    assert command("run", "simulate_modules", "--mu", 0, "--sd", 0.1, "--out", "data")[0] == 0
    status, printed, notes = command(
        *(
            "run",
            "ectdisa",
            "--expression",
            "data/expression.tsv",
            "--gene-sets",
            "data/gene_sets.tsv",
            "--out",
            "found",
        ),
        *("--allow-inverted", "--no-centre", "--tau-gene", "0.1,0.2", "--tau-gene", "0.3", "--size-penalty", "sqrt"),
    )
    assert (status, "found/modules.tsv" in printed, "significant" in notes) == (0, True, True)
    data = genetempo.simulate_modules(mu=0, sd=0.1)
    options = {"allow_inverted": True, "centre": False, "tau_gene": [0.1, 0.2, 0.3], "size_penalty": "sqrt"}
    expected = genetempo.ectdisa(data.expression, data.gene_sets, **options)
    assert provenance(tmp_path / "found")["params"] == expected.params
    for name, output in expected.outputs.items():
        assert table(tmp_path / "found" / f"{name}.tsv").equals(output.to_frame())

    assert (
        command("run", "score_modules", "--modules", "found/modules.gt", "--truth", "data/truth.gt", "--out", ".")[0]
        == 0
    )
    assert table(tmp_path / "scores.tsv").equals(genetempo.score_modules(expected.modules, data.truth).scores.frame)


@pytest.fixture
def untimed(tmp_path):
    """A matrix whose times are only in a sheet."""
    frame = genetempo.simulate_modules().expression.to_frame()
    names = [f"library_{letter}" for letter in "abcdefghijklmno"]
    frame.rename(dict(zip(frame.columns[1:], names, strict=True))).write_csv(tmp_path / "matrix.csv")
    pl.DataFrame({"sample": names, "time": range(0, 900, 60)}).reverse().write_csv(tmp_path / "sheet.csv")


@pytest.mark.usefixtures("untimed")
@pytest.mark.parametrize(
    ("sheet", "option"), [("sheet.csv", "time_unit=min"), ("expression=sheet.csv", "expression.time_unit=min")]
)
def test_a_sheet_and_options_reach_the_reader(command, tmp_path, sheet, option):
    assert (
        command("run", "tdisa", "--expression", "matrix.csv", "--samples", sheet, "--option", option, "--out", ".")[0]
        == 0
    )
    assert 8 <= table(tmp_path / "module_summary.tsv")["end"].max() <= 14


@pytest.mark.usefixtures("untimed")
def test_inspect_prints_the_report_and_writes_the_data(command, tmp_path):
    status, printed, _ = command(
        "inspect", "matrix.csv", "--kind", "expression", "--samples", "sheet.csv", "--out", "o.tsv"
    )
    report = json.loads(printed)
    assert (status, report["kind"], report["format"], report["shape"], report["missing"]) == (
        0,
        "expression",
        "table",
        [1000, 15],
        0,
    )
    assert report["samples"][1].items() >= {"sample": "library_b", "time": 60, "condition": None}.items()
    assert table(tmp_path / "o.tsv").equals(pl.read_csv(tmp_path / "matrix.csv"))


@pytest.mark.usefixtures("untimed")
@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("inspect nowhere.tsv", "nowhere.tsv"),
        ("inspect matrix.csv --kind matrix", "expression"),
        ("inspect matrix.csv --option colour=red", "time_unit"),
        ("run ektdisa", "ectdisa"),
        ("run tdisa --expression matrix.csv --out o", "sample sheet"),
        ("run tdisa --expression matrix.csv --samples sheet.csv --tau-gene 3 --out o", "tau_gene"),
        ("run tdisa --expression matrix.csv --option other.scale=log --out o", "expression"),
        ("run tdisa --expression matrix.csv --samples sheet.csv --out sheet.csv", "sheet.csv"),
        (f"run simulate_modules --out o --server http://127.0.0.1:{spare_port()}", "cannot be reached"),
    ],
    ids=lambda value: value.partition(" --server")[0],
)
def test_bad_input_exits_2_with_one_message(command, monkeypatch, words, mention):
    monkeypatch.delenv("GENETEMPO_API_KEY", raising=False)
    status, printed, errors = command(*words.split())
    assert (status, printed, errors.count("Error: ")) == (2, "", 1)
    assert mention in errors.splitlines()[-1]


def test_a_run_neither_replaces_its_input_nor_mixes_with_another(command, tmp_path):
    assert command("run", "simulate_modules", "--out", "data")[0] == 0
    original = (tmp_path / "data/expression.tsv").read_bytes()
    assert "replace the input" in command("run", "prepare", "--expression", "data/expression.tsv", "--out", "data/.")[2]
    assert "replace an input" in command("inspect", "data/expression.tsv", "--out", "data/expression.tsv")[2]
    search = "run", "tdisa", "--expression", "data/expression.tsv", "--out"
    assert "results of simulate_modules" in command(*search, "data")[2]
    assert (tmp_path / "data/expression.tsv").read_bytes() == original
    assert command(*search, "found", "--gene-sets", "data/gene_sets.tsv")[0] == 0
    assert (tmp_path / "found/enrichment.tsv").exists()
    assert command(*search, "found")[0] == 0
    assert not (tmp_path / "found/enrichment.tsv").exists()


def test_a_bad_setting_is_named(command, monkeypatch):
    monkeypatch.setenv("GENETEMPO_THREADS", "many")
    assert "GENETEMPO_THREADS" in command("run", "simulate_modules", "--out", ".")[2]
    assert "GENETEMPO_THREADS" in command("migrate")[2]


def test_a_server_gives_the_same_files(command, tmp_path, monkeypatch):
    job = ("run", "tdisa", "--expression", YEAST_COURSE, "--gene-sets", YEAST_GO, "--option", "time_unit=min")
    assert command(*job, "--out", "here")[0] == 0
    with Stack(tmp_path) as stack:
        key = stack.as_project("lab").key
        assert "Authorization" in command(*job, "--out", "there", "--server", stack.url)[2]
        monkeypatch.setenv("GENETEMPO_API_KEY", key)
        assert command(*job, "--out", "there", "--server", stack.url)[0] == 0
    for path in (tmp_path / "here").glob("*.[tg]*"):
        assert path.read_bytes() == (tmp_path / "there" / path.name).read_bytes()
    assert provenance(tmp_path / "here") | {"timings": None} == provenance(tmp_path / "there") | {"timings": None}


def test_a_new_algorithm_gets_its_command_with_a_bar_on_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    environment = clean_environment() | {"PYTHONPATH": str(PLUGINS), "TERM": "xterm"}
    subprocess.run(
        [GENETEMPO, "run", "squares", "--parts", "3", "--out", tmp_path], stderr=theirs, env=environment, check=True
    )
    assert "dividing 3/3" in os.read(ours, 1 << 16).decode()
    assert table(tmp_path / "table.tsv")["share"].to_list() == [1 / 14, 4 / 14, 9 / 14]
