import json

import pytest

import genetempo
from genetempo.core.pipelines.definition import PRESETS
from tests.core.preparation.courses import Experiment
from tests.service.servers import Stack

STUDY = """
title = "By condition"

[inputs]
counts = { file = "counts.tsv", samples = "sheet.tsv" }

[steps.select]
algorithm = "select_genes"
for_each = "condition"
inputs = { expression = "counts" }

[steps.qc]
algorithm = "sample_qc"
inputs = { expression = "counts" }
"""


@pytest.fixture
def study(tmp_path):
    """A pipeline file beside its data, in another folder than the command's."""
    (folder := tmp_path / "data").mkdir()
    counts = Experiment(counts=True, conditions=2, genes=300, planted=0.2).simulate()
    genetempo.write(counts, folder / "counts.tsv")
    sheet = counts.samples.with_columns(
        condition=counts.samples["condition"].replace_strict(
            dict(zip(counts.samples["condition"].unique(maintain_order=True), ["../x", "wt"], strict=True))
        )
    )
    sheet.write_csv(folder / "sheet.tsv", separator="\t")
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("[a-z]*/*.tsv")}


def test_a_file_runs_here_and_on_a_server_alike_and_its_crate_reruns(command, study, tmp_path):
    status, printed, _ = command("pipeline", study, "--out", "here", "--set", "select.n_genes=50", "--crate")
    folders = ["select[condition=.._x]", "select[condition=wt]", "qc"]
    assert (status, printed.split()) == (
        0,
        [f"here/{name}" for name in (*folders, "study.json", "report.html", "crate.zip")],
    )
    assert tree(tmp_path / "here")["select[condition=wt]/expression.tsv"].count(b"\n") == 51
    status, printed, _ = command("rerun", "here/crate.zip")
    assert (status, printed.count("identical")) == (0, 9)
    with Stack(tmp_path) as stack:
        assert command("pipeline", study, "--out", "there", "--set", "select.n_genes=50", "--server", stack.url)[0] == 0
    assert tree(tmp_path / "there") == tree(tmp_path / "here")
    assert "By condition" in (tmp_path / "there/report.html").read_text()


def test_running_again_reuses_steps_and_leaves_no_stale_results(command, study, tmp_path):
    command("pipeline", study, "--out", "out")
    (tmp_path / "out/qc/mine.txt").touch()
    status, _, errors = command("pipeline", study, "--out", "out", "--for-each", "time")
    assert (status, "1 step had finished before" in errors, "12 steps did not finish" in errors) == (2, True, True)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {".finished", "qc", "report.html", "study.json"}
    assert (tmp_path / "out/qc/mine.txt").exists()
    assert [run["state"] for run in json.loads((tmp_path / "out/study.json").read_text())["runs"]].count("failed") == 12


@pytest.mark.parametrize(
    ("words", "mention"),
    [
        ("temporal_module --out o", "The presets are"),
        ("temporal_modules", "--out"),
        ("temporal_modules --out o", "needs --input expression=FILE"),
        ("temporal_modules --out o --input counts=x.tsv", "The inputs are: expression, gene_sets"),
        ("temporal_modules --out o --input x.tsv", "NAME=FILE"),
        ("temporal_modules --out o --set alpha=1", "STEP.PARAMETER=VALUE"),
        ("temporal_modules --out o --set ipc.alpha=1", "no step 'ipc'"),
        ("data/counts.tsv --out o", "not TOML"),
        ("data/study.toml --out .", "could replace the input"),
    ],
)
def test_a_wrong_call_gets_one_message(command, study, words, mention):
    status, _, errors = command("pipeline", *words.split())
    assert (status, mention in errors, errors.count("\n")) == (2, True, 1)


def test_a_preset_can_be_copied(command):
    assert command("pipeline", "temporal_modules", "--show")[1] == PRESETS["temporal_modules"].read_text()
