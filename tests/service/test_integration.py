"""What a LIMS relies on: retries, its own labels, reuse, events, the search and the log. In both modes."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.servers import until
from tests.service.test_jobs import TINY, refusal


@pytest.fixture
def unique():
    return uuid.uuid4().hex


def listed(stack, collection, **query):
    return [item["id"] for item in stack.http.get(f"/v1/{collection}", params=query).json()["items"]]


def test_a_request_sent_many_times_at_once_creates_one_job(stack, unique):
    body, headers = {"algorithm": "squares", "params": {"parts": 2}, "external_id": unique}, {"idempotency-key": unique}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: stack.http.post("/v1/jobs", json=body, headers=headers), range(6)))
    (job_id,) = listed(stack, "jobs", external_id=unique)
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(202, job_id)}
    other = stack.http.post("/v1/jobs", json=body | {"params": {"parts": 3}}, headers=headers)
    refusal(other, 422, "idempotency_key_reused")
    stack.result(job_id)
    stack.http.delete(f"/v1/jobs/{job_id}")
    refusal(stack.http.post("/v1/jobs", json=body, headers=headers), 409, "already_deleted")


def test_a_refused_request_does_not_use_up_its_key(stack, unique):
    def upload(file):
        return stack.http.post(
            "/v1/datasets", data={"kind": "expression"}, files={"file": file}, headers={"idempotency-key": unique}
        )

    assert upload(("empty.tsv", b"")).status_code == 422
    assert upload(TINY).json() == upload(TINY).json()
    refusal(upload((TINY[0], TINY[1] + b"c\t1\t2\n")), 422, "idempotency_key_reused")


def test_labels_are_echoed_and_filter_lists(stack, unique):
    metadata = {"study": unique, "batch": 3, "odd": "a=b'; --", "nested": {"ok": [None, "\0"]}}
    labels = {"external_id": f"é {unique}", "metadata": metadata}
    form = labels | {"kind": "expression", "metadata": json.dumps(metadata)}
    made = {
        "datasets": stack.http.post("/v1/datasets", data=form, files={"file": TINY}).json(),
        "jobs": stack.http.post("/v1/jobs", json=labels | {"algorithm": "simulate_modules"}).json(),
        "pipelines": stack.http.post(
            "/v1/pipelines", json=labels | {"steps": {"a": {"algorithm": "simulate_modules"}}}
        ).json(),
    }
    for collection, item in made.items():
        assert item | labels == item
        assert listed(stack, collection, external_id=labels["external_id"]) == [item["id"]]
        assert listed(stack, collection, metadata=[f"study={unique}", "batch=3", "odd=a=b'; --"]) == [item["id"]]
        assert listed(stack, collection, metadata=[f"study={unique}", "batch=4"]) == []
    refusal(stack.http.get("/v1/jobs?metadata=study"), 422, "invalid_request")


@pytest.mark.parametrize("query", ["state=queued&state=running", "status=failed", "cursor=2"])
def test_a_filter_that_would_be_ignored_is_refused(stack, query):
    refusal(stack.http.get(f"/v1/jobs?{query}"), 422, "invalid_request")


def test_uploads_can_be_told_from_outputs(stack):
    upload, output = stack.upload("expression", TINY)["id"], stack.run("squares", parts=1)["outputs"]["table"]
    assert listed(stack, "datasets", uploaded=True, limit=1) == [upload]
    assert output in (outputs := listed(stack, "datasets", uploaded=False))
    assert upload not in outputs


def test_reading_again_keeps_the_labels_that_are_not_given(stack):
    form = {"kind": "expression", "external_id": "first", "metadata": '{"plate": 7}'}
    path = stack.http.post("/v1/datasets", data=form, files={"file": TINY}).headers["location"]
    again = stack.http.post(f"{path}/reread", json={"metadata": {}}).json()
    assert (again["external_id"], again["metadata"]) == ("first", {})


@pytest.mark.parametrize(
    "metadata",
    ['{"a": NaN}', '{"a": "\\ud800"}', "[]", f'{{"a": {"[" * 9}{"]" * 9}}}', f'{{"a": "{"x" * 9000}"}}'],
    ids=range(5),
)
def test_metadata_that_cannot_be_kept_is_refused(stack, metadata):
    body = f'{{"algorithm": "simulate_modules", "metadata": {metadata}}}'
    refusal(
        stack.http.post("/v1/jobs", content=body, headers={"content-type": "application/json"}), 422, "invalid_request"
    )
    form = {"kind": "expression", "metadata": metadata}
    refusal(stack.http.post("/v1/datasets", data=form, files={"file": TINY}), 422, "invalid_request")


def test_an_identical_job_takes_the_result_and_outlives_the_first(stack):
    def submit(**more):
        inputs = {"expression": stack.upload("expression", ("x.tsv", b"gene\t0h\t1h\na\t7.25\t2\n"))["id"]}
        return stack.http.post("/v1/jobs", json={"algorithm": "mean_of", "inputs": inputs} | more).json()

    first = stack.result(submit()["id"])
    again = submit(params={"omit_over": 1e9}, external_id="again")
    assert (again["state"], again["reused_from"], again["external_id"]) == ("succeeded", first["id"], "again")
    assert [submit(**other)["reused_from"] for other in ({"reuse": False}, {"params": {"omit_over": 9}})] == [
        None,
        None,
    ]
    provenance = stack.http.get(f"/v1/jobs/{first['id']}/provenance").json()
    assert stack.http.delete(f"/v1/jobs/{first['id']}").status_code == 204
    assert stack.http.get(f"/v1/jobs/{again['id']}/provenance").json() == provenance
    assert stack.rows(again["outputs"]["mean"])["items"] == [{"mean": 4.625}]


def test_deleting_frees_the_disk(stack, unique):
    dataset = stack.upload("expression", ("x.tsv", f"gene\t0h\t1h\n{unique}\t1.5\t2\n".encode()))
    paths = [next(stack.folder.rglob(item["digest"])) for item in (dataset, *dataset["files"])]
    stack.http.delete(f"/v1/datasets/{dataset['id']}")
    assert until(lambda: not any(path.exists() for path in paths), seconds=20)


def test_events_follow_a_job_to_its_end(stack, signals):
    job_id, seen = stack.submit("squares", parts=4, folder=signals.folder), []
    with stack.http.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in stream.iter_lines():
            field, _, value = line.partition(": ")
            if field == "event":
                name = value
            elif field == "data":
                seen.append((name, json.loads(value)))
                if seen[-1][1]["progress"] == 0.5:
                    signals.go()
    assert seen[-1] == ("end", stack.result(job_id))
    assert {name for name, _ in seen[:-1]} == {"progress"}
    assert (progress := [job["progress"] for _, job in seen]) == sorted(progress)
    assert stack.http.get(f"/v1/jobs/{job_id}/events").text.startswith("event: end")


def test_the_search_is_paged(stack, unique):
    table = "module\tgene\n" + "".join(f"m{number}\t{unique}\n" for number in range(3))
    newest_first = [stack.upload("modules", ("m.tsv", table.encode()))["id"] for _ in range(2)][::-1]
    query, found = {"gene": unique, "limit": 2}, []
    while query.get("cursor", "") is not None:
        page = stack.http.get("/v1/search", params=query).json()
        found, query["cursor"] = (
            found + [(item["dataset_id"], item["module"]) for item in page["items"]],
            page["next_cursor"],
        )
    assert found == [(dataset_id, f"m{number}") for dataset_id in newest_first for number in range(3)]
    refusal(stack.http.get("/v1/search"), 422, "invalid_request")
    refusal(stack.http.get("/v1/search?term=+"), 422, "invalid_request")


def test_a_term_is_found_only_under_the_name_that_its_table_gives_it(stack, unique):
    def upload(name, external_id):
        table = f"module\tterm\tname\tp\tp_adj\nm\tT:1\t{name}\t0.001\t0.01\n"
        form = {"kind": "table", "external_id": external_id}
        stack.http.post("/v1/datasets", data=form, files={"file": ("e.tsv", table.encode())})

    upload(f"Cycle {unique}", "wanted")
    for _ in range(3):
        upload("another name", "unwanted")
    page = stack.http.get("/v1/search", params={"term": f"cycle {unique}", "limit": 1}).json()
    assert ([item["external_id"] for item in page["items"]], page["next_cursor"]) == (["wanted"], None)


def test_the_log_is_json_and_leads_from_a_request_to_its_jobs_failure(stack, signals, unique):
    body = {"algorithm": "misbehave", "params": {"how": "bug", "folder": signals.folder}}
    answer = stack.http.post("/v1/jobs", json=body, headers={"x-request-id": unique})
    job_id = stack.job(answer.json()["id"], wait=60)["id"]
    assert answer.headers["x-request-id"] == unique
    lines = [json.loads(line) for line in (stack.folder / "log").read_text().splitlines() if job_id in line]
    assert next(line for line in lines if line["message"] == "Job queued.")["request_id"] == unique
    assert (
        "KeyError" in next(line for line in lines if line["level"] == "ERROR" and line["job_id"] == job_id)["exc_info"]
    )
    assert stack.http.get("/healthz", headers={"x-request-id": "a b"}).headers["x-request-id"] != "a b"
