import json

import pytest

import genetempo
from genetempo.core.pipelines.definition import PRESETS
from tests.core.preparation.courses import Experiment
from tests.reports.pages import readable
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

[steps.skipped]
algorithm = "prepare"
optional = true
inputs = { expression = "proteins" }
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
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.tsv")}


def test_a_file_runs_here_and_on_a_server_alike_and_its_crate_reruns(command, study, tmp_path):
    status, printed, _ = command("pipeline", study, "--out", "here", "--set", "select.n_genes=50", "--crate")
    folders = ["select/condition=.._x", "select/condition=wt", "qc"]
    assert (status, printed.split()) == (
        0,
        [f"here/{name}" for name in (*folders, "study.json", "report.html", "crate.zip")],
    )
    assert tree(tmp_path / "here")["select/condition=wt/expression.tsv"].count(b"\n") == 51
    status, printed, _ = command("rerun", "here/crate.zip")
    assert (status, printed.count("identical")) == (0, 9)
    with Stack(tmp_path) as stack:
        assert command("pipeline", study, "--out", "there", "--set", "select.n_genes=50", "--server", stack.url)[0] == 0
    assert tree(tmp_path / "there") == tree(tmp_path / "here")
    assert (tmp_path / "there/study.json").read_text() == (tmp_path / "here/study.json").read_text()
    assert readable((tmp_path / "there/report.html").read_text()) == readable(
        (tmp_path / "here/report.html").read_text()
    )


def test_the_library_saves_what_the_command_writes(command, study, tmp_path):
    command("pipeline", study, "--out", "command")
    counts = genetempo.read(study.with_name("counts.tsv"), kind="expression", samples=study.with_name("sheet.tsv"))
    done = genetempo.pipeline(study, {"counts": counts})
    assert genetempo.save(done, "library")[-1].read_bytes() == (tmp_path / "command/report.html").read_bytes()
    assert tree(tmp_path / "library") == tree(tmp_path / "command")
    assert command("rerun", genetempo.save(done["select[condition=wt]"], "one", crate=True)[-1])[0] == 0


def test_a_folder_is_never_taken_from_another_analysis(command, study, tmp_path):
    job = "run", "sample_qc", "--expression", study.with_name("counts.tsv"), "--out"
    assert command("pipeline", study, "--out", "study")[0] == command(*job, "jobs/qc")[0] == 0
    (tmp_path / "data/report.html").write_text("another program's")
    before = tree(tmp_path)
    (other := study.with_name("other.toml")).write_text(STUDY.replace('title = "By condition"', ""))
    for words, mention in [
        (("pipeline", other, "--out", "study"), "results of the study 'By condition'"),
        ((*job, "study"), "results of the study 'By condition'"),
        (("pipeline", study, "--out", "jobs/qc"), "results of sample_qc"),
        (("pipeline", study, "--out", "jobs"), "results of a single job"),
        (("pipeline", study, "--out", "data"), "report.html of something else"),
        (("pipeline", study, "--out", "study", "--counts", "study/qc/samples.tsv"), "could replace the input"),
    ]:
        status, _, errors = command(*words)
        assert (status, mention in errors) == (2, True), errors
    assert tree(tmp_path) == before


def test_running_again_reuses_steps_and_leaves_no_stale_results(command, study, tmp_path):
    command("pipeline", study, "--out", "out", "--crate")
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
        ("data/study.toml", "Missing option '--out'"),
        ("temporal_modules --out o", "Missing option '--expression'"),
        ("temporal_modules --out o --genesets x.gmt", "--gene-sets"),
        ("data/study.toml --out o --set n_genes=1", "STEP.PARAMETER=VALUE"),
        ("data/study.toml --out o --set ipc.alpha=1", "no step 'ipc'"),
        ("temporal_modules --expression x.tsv --out o --for-each condition", "No step of this pipeline is repeated"),
        ("data/counts.tsv --out o", "not TOML"),
    ],
)
def test_a_wrong_call_gets_one_message(command, study, words, mention):
    status, _, errors = command("pipeline", *words.split())
    assert (status, mention in errors.splitlines()[-1], errors.count("Error: ")) == (2, True, 1)


def test_an_input_cannot_take_the_name_of_a_flag(command, study):
    study.write_text(STUDY.replace('"counts"', '"samples"').replace("counts =", "samples ="))
    assert "Rename that input" in command("pipeline", study, "--out", "o")[2]


def test_help_says_what_a_preset_takes(command):
    assert "--gene-sets FILE" in (printed := command("pipeline", "temporal_modules", "--help")[1])
    assert "GO or pathways" in printed


def test_a_preset_can_be_copied(command):
    assert command("pipeline", "temporal_modules", "--show")[1] == PRESETS["temporal_modules"].read_text()


def test_the_library_reads_the_files_that_a_pipeline_names_unless_it_is_given_others(command, study):
    study.write_text(STUDY.replace("[inputs]", '[inputs]\nproteins = "absent.tsv"'))
    done = genetempo.pipeline(study, {"proteins": None})
    assert (done.succeeded, list(done.repeats("select"))) == (True, ["../x", "wt"])
    with pytest.raises(genetempo.InputError, match="No step reads the input 'protein'"):
        genetempo.pipeline(study, {"protein": done["qc"].inputs["expression"]})
