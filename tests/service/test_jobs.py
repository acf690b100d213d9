"""Jobs, through HTTP, in both modes."""

import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import genetempo
from tests.needs import shared
from tests.service.servers import is_alive, until

TINY = ("tiny.tsv", b"gene\t0h\t1h\na\t1.5\t2\nb\t3\t4.5\n")


def refusal(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert (response.json()["status"], response.json()["code"]) == (status, code)
    return response.json()


def test_ectdisa_on_yeast_equals_the_library_to_the_byte(stack, yeast_ids, yeast, yeast_go):
    response = stack.post_job("ectdisa", yeast_ids)
    job, seen = response.json(), []
    assert response.headers["location"] == f"/v1/jobs/{job['id']}"
    while job["state"] in ("queued", "running"):
        job = stack.job(job["id"], wait=0.05)
        seen.append(job["progress"])
    assert job["state"] == "succeeded", job
    assert seen == sorted(seen)
    assert any(0 < progress < 1 for progress in seen)

    expected = genetempo.ectdisa(yeast, yeast_go)
    provenance = stack.http.get(f"/v1/jobs/{job['id']}/provenance").json()
    assert provenance.pop("timings")["compute_seconds"] > 0
    assert provenance == expected.provenance.model_dump(mode="json", exclude={"timings"})
    assert job["notes"] == provenance["notes"]
    download = stack.http.get(f"/v1/datasets/{job['outputs']['modules']}/content", params={"format": "parquet"})
    assert pl.read_parquet(io.BytesIO(download.content)).equals(expected.modules.to_frame())
    until(lambda: not list(stack.folder.glob("data/blobs/shards/*/*")))


def test_outputs_feed_the_next_job_and_can_be_found_by_gene_and_term(stack):
    simulated = stack.run("simulate_modules", seed=7)["outputs"]
    found = stack.run("ectdisa", {name: simulated[name] for name in ("expression", "gene_sets")})["outputs"]
    scored = stack.run("score_modules", {"modules": found["modules"], "truth": simulated["truth"]})
    assert stack.rows(scored["outputs"]["scores"])["items"][0]["cell_f1"] > 0.7

    def search(**query):
        return stack.http.get("/v1/search", params=query).json()["items"]

    member, summary = stack.rows(found["modules"])["items"][0], stack.rows(found["module_summary"])["items"][0]
    match = search(gene=member["gene"].swapcase())[0]
    assert (match["dataset_id"], match["algorithm"], match["summary"]) == (found["modules"], "ectdisa", summary)
    assert match | member == match
    assert search(term="planted_1")[0]["dataset_id"] == found["enrichment"]
    assert search(term="random_1") == search(gene="no such gene") == search(term="%") == []


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        *((name, {}) for name in ("prepare", "select_genes", "compare_conditions", "sample_qc", "map_ids")),
        ("select_samples", {"where": ["condition=wt"]}),
    ],
)
def test_preparing_raw_counts_equals_the_library(stack, algorithm, params):
    counts, sheet = shared("data/fission-rnaseq/counts.tsv.gz"), shared("data/fission-rnaseq/samples.csv")
    job = stack.run(algorithm, {"expression": stack.upload("expression", counts, samples=sheet)["id"]}, **params)
    expected = getattr(genetempo, algorithm)(genetempo.read(counts, samples=sheet), **params)
    assert job["notes"] == [note.model_dump(mode="json") for note in expected.notes]
    assert job["outputs"].keys() == expected.outputs.keys()
    for name, dataset_id in job["outputs"].items():
        download = stack.http.get(f"/v1/datasets/{dataset_id}/content", params={"format": "parquet"})
        assert_frame_equal(pl.read_parquet(io.BytesIO(download.content)), expected.outputs[name].to_frame())


@pytest.mark.parametrize("parts", [0, 1, 30])
def test_stages_and_notes_survive_the_trip_through_the_queue(stack, parts):
    job = stack.run("squares", parts=parts)
    total = sum(n**2 for n in range(1, parts + 1))
    assert [row["share"] for row in stack.rows(job["outputs"]["table"])["items"]] == [
        n**2 / total for n in range(1, parts + 1)
    ]
    assert [note["code"] for note in job["notes"]] == ["planned", "merged"]
    assert (job["stage"], job["attempts"]) == ({"name": "dividing", "done": parts, "total": parts}, 1)


def test_shards_run_in_two_processes_at_once(stack, signals):
    job_id = stack.submit("squares", parts=4, folder=signals.folder)
    assert signals.started(1) != signals.started(2)
    job = stack.job(job_id, wait=0.1)
    assert (job["state"], job["progress"], job["stage"]["done"]) == ("running", 0.5, 0)
    signals.go()
    assert stack.result(job_id)["progress"] == 1


def test_a_list_input_keeps_its_order_and_repeats(stack, yeast_ids):
    tiny = stack.upload("expression", TINY)["id"]
    job = stack.run("count_genes", {"courses": [tiny, yeast_ids["expression"], tiny]})
    assert [row["genes"] for row in stack.rows(job["outputs"]["table"])["items"]] == [2, 4381, 2]


def test_a_burst_of_jobs_each_commit_once(stack):
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda n: stack.run("squares", parts=1 + n % 4), range(24)))
    for job in jobs:
        outputs = stack.http.get("/v1/datasets", params={"job_id": job["id"]}).json()["items"]
        assert [dataset["id"] for dataset in outputs] == [job["outputs"]["table"]]


def test_cancelling_kills_a_kernel_and_frees_the_slot(stack, signals):
    job_id = stack.submit("misbehave", how="spin", folder=signals.folder)
    pid = signals.started()
    refusal(stack.http.delete(f"/v1/jobs/{job_id}"), 409, "not_finished")
    for _ in range(2):
        assert stack.http.post(f"/v1/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    until(lambda: not is_alive(pid), seconds=10)
    refusal(stack.http.get(f"/v1/jobs/{job_id}/provenance"), 409, "no_result")
    done = stack.run("squares", parts=2)
    refusal(stack.http.post(f"/v1/jobs/{done['id']}/cancel"), 409, "already_finished")
    assert (stack.job(job_id)["state"], len(signals.pids())) == ("cancelled", 1)


def test_uploads_and_status_calls_do_not_wait_behind_jobs_or_waiters(stack, signals):
    busy = [stack.submit("misbehave", how="wait", folder=signals.folder) for _ in range(2)]
    signals.started(2)
    queued = stack.submit("misbehave", how="die", folder=signals.folder)
    answers = []
    with httpx.Client(base_url=stack.url, timeout=120, trust_env=False) as crowd:
        wait = lambda: answers.append(crowd.get(f"/v1/jobs/{busy[0]}?wait=100").json()["state"])  # noqa: E731
        waiters = [threading.Thread(target=wait) for _ in range(60)]  # more than the API has threads
        for waiter in waiters:
            waiter.start()
        time.sleep(0.5)
        assert stack.upload("expression", TINY)["shape"] == [2, 2]
        assert stack.job(queued)["state"] == "queued"
        stack.http.post(f"/v1/jobs/{queued}/cancel")
        assert answers == []
        signals.go()
        for waiter in waiters:
            waiter.join()
    assert answers == ["succeeded"] * 60
    assert stack.job(queued)["attempts"] == 0


@pytest.mark.parametrize(
    ("how", "code", "attempts"), [("refuse", "not_today", 1), ("bug", "internal_error", 1), ("die", "crashed", 3)]
)
def test_a_failure_is_reported_and_harms_no_other_job(stack, signals, how, code, attempts):
    job = stack.job(stack.submit("misbehave", how=how, folder=signals.folder), wait=120)
    assert (job["state"], job["error"]["code"], job["outputs"]) == ("failed", code, {})
    assert job["attempts"] == len(signals.pids()) == attempts
    assert "secret" not in job["error"]["message"]
    assert stack.run("misbehave", how="print", folder=signals.folder)["error"] is None


def test_mismatched_ids_fail_the_job_with_examples(stack, yeast_ids):
    human = stack.upload("gene_sets", ("h.gmt", b"ISG\t\tIFIT1\tMX1\tOAS1\tISG15\tIRF7\n"))["id"]
    error = stack.job(stack.submit("ectdisa", yeast_ids | {"gene_sets": human}), wait=120)["error"]
    assert error["code"] == "ids_do_not_match"
    assert "'IFIT1'" in error["message"]


def test_a_job_that_is_plainly_wrong_is_refused_at_submission(stack, yeast_ids):
    before = stack.http.get("/v1/jobs").json()["items"]
    untimed = stack.upload("expression", ("x.tsv", b"gene\tleft\tright\na\t1.5\t2\n"))["id"]
    for algorithm, inputs, params, code, pointer in [
        ("ektdisa", yeast_ids, {}, "unknown_algorithm", "/algorithm"),
        ("ectdisa", {"expression": untimed}, {}, "missing_input", "/inputs/gene_sets"),
        ("ectdisa", yeast_ids | {"gene_sets": "ds_0"}, {}, "unknown_dataset", "/inputs/gene_sets"),
        ("ectdisa", yeast_ids | {"gene_sets": untimed}, {}, "wrong_kind", "/inputs/gene_sets"),
        ("ectdisa", yeast_ids | {"expression": untimed}, {}, "times_missing", None),
        ("ectdisa", yeast_ids, {"tau_gene": [0.1, 7]}, "invalid_parameter", "/params/tau_gene/1"),
        ("ectdisa", yeast_ids, {"window": 4}, "invalid_parameter", "/params/window"),
        ("ectdisa", yeast_ids, {"windows": 3}, "invalid_parameter", "/params/windows"),
    ]:
        problem = refusal(stack.post_job(algorithm, inputs, **params), 422, code)
        assert [error["pointer"] for error in problem["errors"]] == ([pointer] if pointer else [])
    assert [job["id"] for job in stack.http.get("/v1/jobs").json()["items"]] == [job["id"] for job in before]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", "invalid_json"),
        (b"[]", "invalid_request"),
        (b'{"algorithm": "misbehave", "params": {"how": "print", "folder": "\\ud800"}}', "invalid_parameter"),
        (b'{"algorithm": "simulate_modules", "params": {"n_genes": NaN}}', "invalid_parameter"),
        (b'{"algorithm": "simulate_modules", "params": {"mu": Infinity}}', "invalid_parameter"),
        (b'{"algorithm": "simulate_modules", "params": {"\\ud800": 1}}', "invalid_parameter"),
        (b'{"algorithm": "tdisa", "inputs": {"expression": "a\\u0000"}}', "invalid_request"),
    ],
)
def test_odd_json_is_a_problem_not_a_crash(stack, body, code):
    refusal(stack.http.post("/v1/jobs", content=body, headers={"content-type": "application/json"}), 422, code)


def test_a_body_without_its_type_is_told_so(stack):
    assert (
        "Content-Type"
        in refusal(stack.http.post("/v1/jobs", content=b'{"algorithm": "isa"}'), 422, "invalid_json")["detail"]
    )


def test_deleting_respects_what_is_in_use(stack, signals):
    simulated = stack.run("simulate_modules")
    upload, output = stack.upload("expression", TINY)["id"], simulated["outputs"]["expression"]
    readers = [
        stack.submit("misbehave", {"expression": id_}, how="wait", folder=signals.folder) for id_ in (upload, output)
    ]
    refusal(stack.http.delete(f"/v1/datasets/{upload}"), 409, "in_use")
    refusal(stack.http.delete(f"/v1/datasets/{output}"), 409, "job_output")
    refusal(stack.http.delete(f"/v1/jobs/{simulated['id']}"), 409, "in_use")
    signals.go()
    for job_id in readers:
        stack.result(job_id)
    for path in (f"/v1/datasets/{upload}", f"/v1/jobs/{simulated['id']}"):
        assert stack.http.delete(path).status_code == 204
        refusal(stack.http.get(path), 404, "not_found")
    refusal(stack.http.get(f"/v1/datasets/{output}"), 404, "not_found")
    assert stack.http.get(f"/v1/jobs/{readers[0]}/provenance").json()["inputs"]["expression"]


def test_jobs_are_paged_newest_first_and_filtered(stack):
    newest = [stack.run("squares", parts=1)["id"] for _ in range(5)][::-1]
    query, pages = {"algorithm": "squares", "state": "succeeded", "limit": 2}, []
    while query.get("cursor", "") is not None:
        page = stack.http.get("/v1/jobs", params=query).json()
        pages, query["cursor"] = pages + page["items"], page["next_cursor"]
    assert [job["id"] for job in pages[:5]] == newest
    assert len({job["id"] for job in pages}) == len(pages)
    assert {(job["algorithm"], job["state"]) for job in pages} == {("squares", "succeeded")}


def test_metrics_count_jobs(stack):
    def succeeded():
        lines = stack.http.get("/metrics").text.splitlines()
        return float(next(line for line in lines if line.startswith('genetempo_jobs{state="succeeded"}')).split()[1])

    until(lambda: not stack.http.get("/v1/jobs?state=running").json()["items"])
    before = succeeded()
    stack.run("squares", parts=1)
    assert succeeded() == before + 1
