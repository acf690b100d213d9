"""A job's RO-Crate, read by the reference library and repeated by `genetempo rerun`."""

import hashlib
import json
import zipfile
from datetime import datetime

import pytest
from rocrate.rocrate import ROCrate

from genetempo.core.kinds import items_of
from tests.service.test_jobs import refusal

COURSE = ("../my course?.csv", b"gene,0h,1h,2h,3h\na,10,20,30,11\nb,40,40,90,12\nc,55,20,10,70\n")


@pytest.fixture
def download(stack, tmp_path):
    def save(job_id):
        (path := tmp_path / "crate.zip").write_bytes(stack.http.get(f"/v1/jobs/{job_id}/crate").content)
        return path

    return save


def rewritten(path, change):
    with zipfile.ZipFile(path) as old:
        files = {name: old.read(name) for name in old.namelist()}
    change(files)
    with zipfile.ZipFile(path, "w") as new:
        for item in files.items():
            new.writestr(*item)
    return path


def test_a_crate_holds_the_job_and_reruns_to_the_same_digests(stack, download, tmp_path):
    job = stack.run("prepare", {"expression": stack.upload("expression", COURSE)["id"]})
    path = download(job["id"])
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder := tmp_path / "crate")
    crate = ROCrate(folder)
    files = {file["name"]: file for file in crate.data_entities}
    assert len(crate.data_entities) == sum(path.is_file() for path in folder.rglob("*")) - 1
    for file in crate.data_entities:
        assert hashlib.sha256(file.source.read_bytes()).hexdigest() == file["sha256"]
    assert files["1-my course_.csv"].source.read_bytes() == COURSE[1]
    assert "Robinson" in files["methods.txt"].source.read_text()
    (action,) = crate.get_by_type("CreateAction")
    assert action["instrument"]["name"] == "genetempo"
    assert abs(datetime.fromisoformat(action["endTime"]) - datetime.fromisoformat(job["finished_at"])).seconds < 2
    assert {item["name"]: item.get("value") for item in action["object"]}["normalization"] == "tmm"
    assert stack.http.get(f"/v1/datasets/{job['outputs']['expression']}").json()["digest"] in [
        file["sha256"] for file in action["result"]
    ]
    done = stack.command("rerun", path)
    assert (done.returncode, done.stdout) == (0, "prepare.expression: identical\nprepare.size_factors: identical\n")


def test_the_metadata_meets_the_rules_of_ro_crate_1_2(stack, download):
    job = stack.run("prepare", {"expression": stack.upload("expression", COURSE)["id"]})
    with zipfile.ZipFile(download(job["id"])) as archive:
        graph = json.loads(archive.read("ro-crate-metadata.json"))["@graph"]
    entities = {entity["@id"]: entity for entity in graph}
    root = entities[entities["ro-crate-metadata.json"]["about"]["@id"]]
    assert len(entities) == len(graph)
    assert {"name", "description", "datePublished", "license"} <= set(root)
    assert all(paper["@id"].startswith("http") for paper in items_of(root.get("citation", [])))
    assert {part["@id"] for part in root["hasPart"]} == {item["@id"] for item in graph if item["@type"] == "File"}
    values = [value for entity in graph for name, value in entity.items() if name != "conformsTo"]
    assert all(len(value) > 1 for value in values if isinstance(value, list))
    links = [item for value in values for item in items_of(value) if isinstance(item, dict)]
    assert {link.pop("@id") for link in links} == set(entities) - {"ro-crate-metadata.json"}
    assert not any(links), "the graph is not flat"


def test_a_rerun_notices_another_result_a_changed_file_and_a_deleted_input(stack, download):
    dataset = stack.upload("expression", COURSE)["id"]
    job = stack.run("prepare", {"expression": dataset})

    def ask_for_something_else(files):
        old, jobs = hashlib.sha256(files["jobs.json"]).hexdigest(), json.loads(files["jobs.json"])
        jobs["jobs"][0]["requested"]["pseudocount"] = 5
        files["jobs.json"] = json.dumps(jobs).encode()
        new = hashlib.sha256(files["jobs.json"]).hexdigest()
        files["ro-crate-metadata.json"] = files["ro-crate-metadata.json"].replace(old.encode(), new.encode())

    done = stack.command("rerun", rewritten(download(job["id"]), ask_for_something_else))
    assert (done.returncode, done.stdout) == (1, "prepare.expression: differs\nprepare.size_factors: identical\n")
    done = stack.command(
        "rerun", rewritten(download(job["id"]), lambda files: files.update({"outputs/expression.tsv": b"x"}))
    )
    assert (done.returncode, "outputs/expression.tsv has been changed" in done.stderr) == (2, True)
    done = stack.command("rerun", rewritten(download(job["id"]), lambda files: files.pop("methods.txt")))
    assert (done.returncode, "lacks methods.txt" in done.stderr) == (2, True)
    stack.http.delete(f"/v1/datasets/{dataset}")
    assert "had been deleted" in stack.command("rerun", download(job["id"])).stderr
    assert stack.http.get(f"/v1/jobs/{job['id']}/report").text.startswith("<!")


def test_a_report_says_how_its_upload_was_read(stack):
    dataset = stack.upload("expression", (COURSE[0], b"An experiment\n\n" + COURSE[1]))
    job = stack.run("prepare", {"expression": dataset["id"]})
    assert "Rows above the data" in stack.http.get(f"/v1/jobs/{job['id']}/report").text


def test_a_job_without_a_result_has_neither_crate_nor_report(stack, signals):
    job_id = stack.job(stack.submit("misbehave", how="refuse", folder=signals.folder), wait=60)["id"]
    for part in ("crate", "report"):
        refusal(stack.http.get(f"/v1/jobs/{job_id}/{part}"), 409, "no_result")
