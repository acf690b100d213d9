"""Saving never costs a file that genetempo did not write, nor one result for another."""

import json
from unicodedata import normalize

import numpy as np
import pytest

import genetempo
from tests.builders import course


def study_of(*conditions):
    values = np.arange(2.0 * len(conditions))[None]
    matrix = course(values, [0, 1] * len(conditions), condition=[name for name in conditions for _ in range(2)])
    late = {"algorithm": "select_samples", "inputs": {"expression": "x"}, "params": {"where": ["time>0"]}}
    return genetempo.pipeline({"steps": {"late": late | {"for_each": "condition"}}}, {"x": matrix})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["expression.tsv", "expression.samples.tsv", "expression.gt"])
def test_a_result_does_not_replace_a_file_of_the_user(tmp_path, name):
    (tmp_path / name).write_text("the only copy")
    with pytest.raises(genetempo.InputError, match=f"{name} was not written by"):
        genetempo.save(study_of("a", "b")["late[condition=a]"], tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"the only copy"}


@pytest.mark.parametrize("is_job", [False, True])
def test_a_new_repeat_does_not_take_a_folder_that_is_in_use(tmp_path, is_job):
    genetempo.save(earlier := study_of("a", "b"), tmp_path)
    (place := tmp_path / "late/condition=c").mkdir()
    if is_job:
        genetempo.save(earlier["late[condition=a]"], place)
    else:
        (place / "expression.tsv").write_text("the only copy")
    before = contents(tmp_path)
    with pytest.raises(genetempo.InputError, match="condition=c"):
        genetempo.save(study_of("a", "c"), tmp_path)
    assert contents(tmp_path) == before


def test_each_repeat_has_its_own_folder_on_any_file_system_and_is_cleared_again(tmp_path):
    conditions = ["wt-2", "WT", "wt", "wt-5", "Wt", "a/b", "a:b", "\xe9", "e\u0301", "\N{MOUSE}" * 39, "\N{MOUSE}" * 40]
    genetempo.save(study_of(*conditions), tmp_path)
    folders = [
        run["folder"] for run in json.loads((tmp_path / "study.json").read_text("utf-8"))["runs"] if run["folder"]
    ]
    assert len({normalize("NFC", name).lower() for name in folders}) == len(conditions)
    assert [genetempo.read(tmp_path / name / "expression.gt").samples["condition"][0] for name in folders] == conditions
    genetempo.save(study_of("a", "b"), tmp_path)
    assert sorted(path.name for path in (tmp_path / "late").iterdir()) == ["condition=a", "condition=b"]


def test_an_edited_index_does_not_lead_out_of_its_folder(tmp_path):
    genetempo.save((study := study_of("a", "b"))["late[condition=a]"], job := tmp_path / "job")
    index, before = genetempo.save(study, tmp_path / "study")[-2], contents(job)
    runs = [{"name": "x", "state": "succeeded", "error": None, "folder": place} for place in ("../job", str(job))]
    index.write_text(json.dumps({"title": "Study", "runs": json.loads(index.read_text())["runs"] + runs}))
    genetempo.save(study, tmp_path / "study")
    assert contents(job) == before
