"""Pipelines through HTTP, in both modes. Their schedule has its own tests."""

import io
import json
import zipfile

import pytest

from tests.service.servers import until
from tests.service.test_jobs import refusal

SHEET = ("sheet.csv", b"sample,time,subject\na,0,ann\nb,1,ann\nc,0,<b>\nd,1,<b>\n")
STEPS = {
    "means": {"algorithm": "mean_of", "for_each": "subject", "inputs": {"expression": "course"}},
    "all": {"algorithm": "gather", "inputs": {"tables": "means.mean"}},
    "whole": {"algorithm": "mean_of", "inputs": {"expression": "course"}},
}


@pytest.fixture
def course(stack, request):
    """Its gene is named after the test, so that no other test's steps are reused."""
    matrix = f"gene,a,b,c,d\n{request.node.originalname},1.5,2.5,10,20\n".encode()
    return stack.upload("expression", ("m.csv", matrix), samples=SHEET)["id"]


def start(stack, **body):
    response = stack.http.post("/v1/pipelines", json=body)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def ended(stack, path):
    pipeline = stack.http.get(path, params={"wait": 120}).json()
    return pipeline, {run["name"]: run for run in pipeline["runs"]}


def test_a_step_is_repeated_and_gathered_under_one_report_and_crate(stack, course, tmp_path):
    pipeline, runs = ended(stack, path := start(stack, steps=STEPS, inputs={"course": course}, title="My study"))
    assert (pipeline["state"], pipeline["progress"], len(runs)) == ("succeeded", 1, 6)
    assert stack.rows(runs["all"]["outputs"]["table"])["items"] == [
        {"mean": 2, "name": "ann"},
        {"mean": 15, "name": "<b>"},
    ]
    listed = stack.http.get("/v1/jobs", params={"pipeline_id": pipeline["id"]}).json()["items"]
    assert {job["id"] for job in listed} == {run["job_id"] for run in runs.values()}
    assert "My study" in stack.http.get(f"{path}/report").text
    crate = stack.http.get(f"{path}/crate").content
    assert [job["name"] for job in json.loads(zipfile.ZipFile(io.BytesIO(crate)).read("jobs.json"))["jobs"]] == list(
        runs
    )
    (tmp_path / "crate.zip").write_bytes(crate)
    assert stack.command("rerun", tmp_path / "crate.zip").stdout.count("identical") == 6

    refusal(stack.http.delete(f"/v1/jobs/{runs['all']['job_id']}"), 409, "pipeline_step")
    assert stack.http.delete(path).status_code == 204
    refusal(stack.http.get(f"/v1/datasets/{runs['all']['outputs']['table']}"), 404, "not_found")


def test_a_failure_skips_what_depends_on_it_and_resubmitting_reuses_the_rest(stack, course):
    pipeline, runs = ended(
        stack, path := start(stack, steps=STEPS, inputs={"course": course}, params={"means": {"refuse_over": 5}})
    )
    assert (pipeline["state"], pipeline["error"]["code"]) == ("failed", "too_high")
    states = [runs[name]["state"] for name in ("means[subject=ann]", "means[subject=<b>]", "all", "whole")]
    assert states == ["succeeded", "failed", "skipped", "succeeded"]
    assert "The mean is too high." in stack.http.get(f"{path}/report").text
    pipeline, runs = ended(stack, start(stack, steps=STEPS, inputs={"course": course}))
    assert pipeline["state"] == "succeeded"
    assert {name for name, run in runs.items() if run["reused_from"]} == {
        "whole",
        "course[subject=ann]",
        "course[subject=<b>]",
    }
    again = stack.http.post("/v1/pipelines", json={"steps": STEPS, "inputs": {"course": course}}).json()
    assert (again["state"], all(run["reused_from"] for run in again["runs"])) == ("succeeded", True)


def slow_study(course, signals):
    return {
        "first": {"algorithm": "select_samples", "inputs": {"expression": course}, "params": {"where": ["time=0"]}},
        "slow": {
            "algorithm": "misbehave",
            "inputs": {"expression": "first.expression"},
            "params": {"how": "wait", "folder": signals.folder},
        },
        "last": {"algorithm": "gather", "inputs": {"tables": "slow.table"}},
    }


def test_a_pipeline_killed_midway_finishes_without_redoing_finished_steps(stack, course, signals):
    path = start(stack, steps=slow_study(course, signals))
    signals.started()
    before = stack.job(stack.http.get(path).json()["runs"][0]["job_id"])
    for process in (processes := {stack.api, stack.worker}):
        process.kill()
    signals.go()
    for process in processes:
        process.start()
    stack.wait_until_ready()
    pipeline, runs = ended(stack, path)
    assert (pipeline["state"], len(signals.pids())) == ("succeeded", 2)
    assert stack.job(runs["first"]["job_id"]) == before


def test_cancelling_stops_the_steps_and_lets_go_of_the_inputs(stack, course, signals):
    path = start(stack, steps=slow_study(course, signals))
    signals.started()
    refusal(stack.http.delete(f"/v1/datasets/{course}"), 409, "in_use")
    refusal(stack.http.get(f"{path}/report"), 409, "no_result")
    with stack.http.stream("GET", f"{path}/events") as stream:
        lines = stream.iter_lines()
        assert next(lines) == "event: progress"
        cancelled = stack.http.post(f"{path}/cancel").json()
        assert "event: end" in list(lines)
    assert [run["state"] for run in cancelled["runs"]] == ["succeeded", "cancelled", "skipped"]
    assert stack.http.delete(f"/v1/datasets/{course}").status_code == 204


def test_a_step_cancelled_by_itself_ends_the_pipeline_at_the_next_sweep(stack, course, signals):
    path = start(stack, steps=slow_study(course, signals))
    job_id = until(lambda: stack.http.get(path).json()["runs"][1]["job_id"])
    stack.http.post(f"/v1/jobs/{job_id}/cancel")
    pipeline, runs = ended(stack, path)
    assert (pipeline["state"], runs["last"]["error"]["code"]) == ("failed", "step_failed")


def test_a_wrong_pipeline_is_refused_and_leaves_nothing(stack, course):
    before = stack.http.get("/v1/jobs?limit=1").json()["items"]
    whole = {"steps": STEPS, "inputs": {"course": course}}
    for body, code, pointer in [
        ({}, "invalid_pipeline", "/preset"),
        ({"steps": STEPS}, "missing_input", "/inputs/course"),
        (whole | {"for_each": "strain"}, "invalid_pipeline", "/steps/means/for_each"),
        (whole | {"params": {"all": {"nams": []}}}, "invalid_parameter", "/steps/all/params/nams"),
        (
            {"preset": "temporal_modules", "inputs": {"expression": course, "gene_sets": course}},
            "wrong_kind",
            "/inputs/gene_sets",
        ),
    ]:
        assert refusal(stack.http.post("/v1/pipelines", json=body), 422, code)["errors"][0]["pointer"] == pointer
    assert [job["id"] for job in stack.http.get("/v1/jobs?limit=1").json()["items"]] == [job["id"] for job in before]
