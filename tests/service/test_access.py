"""Keys, projects, reference data and each project's limits, in both modes."""

import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import select

from genetempo.api.app import Server
from genetempo.api.context import Running
from genetempo.services import keys, projects
from genetempo.services.models import ApiKey
from genetempo.services.settings import Settings
from tests.service.servers import Stack, spare_port, until
from tests.service.test_jobs import TINY, refusal

SETS = b"m\t\tsecret_gene\tb\n"


@pytest.fixture(scope="module")
def keyed(database, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("keyed"), database, webhook_hosts="127.0.0.1") as running:
        assert running.http.get("/v1/me").json()["project"] == "default"
        yield running


@pytest.fixture(scope="module")
def lab(keyed):
    return keyed.as_project("lab")


@pytest.fixture(scope="module")
def belongings(lab):
    """One of everything, by the collection that it is in."""
    webhook = lab.http.post("/v1/webhooks", json={"url": f"http://127.0.0.1:{spare_port()}"}).json()["id"]
    pipeline = lab.http.post("/v1/pipelines", json={"steps": {"one": {"algorithm": "simulate_modules"}}}).json()["id"]
    assert lab.http.get(f"/v1/pipelines/{pipeline}?wait=60").json()["state"] == "succeeded"
    return {
        "datasets": lab.upload("modules", ("m.gmt", SETS))["id"],
        "jobs": lab.run("squares", parts=1)["id"],
        "pipelines": pipeline,
        "webhooks": webhook,
        "deliveries": lab.http.get(f"/v1/webhooks/{webhook}/deliveries").json()["items"][0]["id"],
    }


def every_route(stack, ids):
    """Method and address, with these ids filled in."""
    paths = stack.http.get("/openapi.json").json()["paths"]
    assert len(paths) > 25
    for path, methods in paths.items():
        for method in methods:
            yield method.upper(), re.sub(r"(\w+)/\{\w+\}", lambda found: f"{found[1]}/{ids[found[1]]}", path)


def test_every_route_refuses_no_key_a_wrong_key_and_a_revoked_key(keyed, lab, belongings):
    revoked = keyed.as_project("lab")
    assert revoked.http.get("/v1/jobs").is_success
    keys.revoke(keyed.service, revoked.key_id)
    for method, path in every_route(keyed, belongings):
        for authorization in ("", "Bearer gt_wrong", f"Basic {lab.key}", f"Bearer {revoked.key}"):
            response = keyed.http.request(method, path, headers={"authorization": authorization})
            assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401), (method, path)


def test_a_key_that_is_revoked_while_it_waits_learns_nothing_more(keyed, signals):
    leaver = keyed.as_project("leaver")
    path = f"/v1/jobs/{leaver.submit('misbehave', how='wait', folder=signals.folder)}"
    with ThreadPoolExecutor() as pool, leaver.http.stream("GET", f"{path}/events") as stream:
        waited = pool.submit(leaver.http.get, path, params={"wait": 60})
        signals.started()
        leaver.job(path.rpartition("/")[2], wait=0.5)  # by now the other request waits too
        keys.revoke(keyed.service, leaver.key_id)
        signals.go()
        assert b"succeeded" not in stream.read()
        refusal(waited.result(), 401, "unauthorized")


def test_a_read_only_key_reads_everything_and_changes_nothing(keyed, belongings):
    reader = keyed.as_project("lab", writes=False)
    for method, path in every_route(keyed, belongings):
        response = reader.http.request(method, path, params={"gene": "b"} if path == "/v1/search" else {})
        if path == "/metrics":
            refusal(response, 403, "operator_only")
        elif method == "GET":
            assert response.status_code == 200, path
        elif path != "/v1/estimates":
            refusal(response, 403, "read_only")
    assert reader.http.post("/v1/estimates", json={"algorithm": "simulate_modules"}).json()["fits"]


def test_another_project_cannot_tell_an_id_from_one_that_never_was(keyed, lab, belongings):
    other, invented = keyed.as_project("other"), {name: real[:-4] + "0000" for name, real in belongings.items()}
    for (method, real), (_, unreal) in zip(every_route(keyed, belongings), every_route(keyed, invented), strict=True):
        if real != unreal:
            seen, unseen = (other.http.request(method, path, json={}) for path in (real, unreal))
            refusal(seen, 404, "not_found")
            assert re.sub("_[0-9a-f]{26}", "", seen.text) == re.sub("_[0-9a-f]{26}", "", unseen.text)
    for path in ("datasets", "jobs", "pipelines", "webhooks", "search?gene=secret_gene"):
        assert other.http.get(f"/v1/{path}").json()["items"] == []
        assert lab.http.get(f"/v1/{path}").json()["items"]
    assert other.http.get("/v1/datasets", params={"job_id": belongings["jobs"]}).json()["items"] == []
    step = {"algorithm": "score_modules", "inputs": dict.fromkeys(("modules", "truth"), belongings["datasets"])}
    for path, body in (("jobs", step), ("estimates", step), ("pipelines", {"steps": {"score": step}})):
        refusal(other.http.post(f"/v1/{path}", json=body), 422, "unknown_dataset")
    same = other.http.post("/v1/jobs", json={"algorithm": "squares", "params": {"parts": 1}})
    assert same.json()["reused_from"] is None


def test_the_commands_manage_keys_and_only_hashes_are_stored(keyed):
    key = keyed.command("keys", "create", "operator", "--read-only", "--label", "Prometheus").stdout.strip()
    headers = {"authorization": f"Bearer {key}", "host": "genetempo.lab.example"}
    assert "genetempo_request_seconds_count" in keyed.http.get("/metrics", headers=headers).text
    row = next(line for line in keyed.command("keys", "list").stdout.splitlines() if "Prometheus" in line).split("\t")
    assert row[1:3] == ["operator", "read-only"]
    assert keyed.command("keys", "revoke", row[0]).returncode == 0
    refusal(keyed.http.get("/metrics", headers=headers), 401, "unauthorized")
    with keyed.service.database.read() as session:
        assert key[3:] not in str(session.execute(select(ApiKey.__table__)).all()) + (keyed.folder / "log").read_text()


def test_reference_data_serves_every_project_and_never_changes(keyed, lab, tmp_path):
    (sets := tmp_path / "go.gmt").write_bytes(SETS)
    publish = "references", "publish", "go@2026.1", sets, "--kind", "gene_sets"
    dataset_id = keyed.command(*publish).stdout.strip()
    assert [item["reference"] for item in lab.http.get("/v1/references").json()["items"]] == ["go@2026.1"]
    assert lab.rows("go@2026.1")["total"] == 2
    job = lab.run("score_modules", {"modules": "go@2026.1", "truth": dataset_id, "background": "go@2026.1"})
    assert job["inputs"] == dict.fromkeys(("modules", "truth", "background"), dataset_id)
    refusal(lab.http.delete(f"/v1/datasets/{dataset_id}"), 403, "reference_data")
    sets.write_bytes(SETS + b"n\t\tc\td\n")
    assert "new version" in keyed.command(*publish).stderr
    assert keyed.command("references", "withdraw", "go@2026.1").returncode == 0
    refusal(lab.http.get("/v1/datasets/go@2026.1"), 404, "not_found")


def over_limit(response, code):
    refusal(response, 429, code)
    assert int(response.headers["retry-after"]) >= 1


def test_each_limit_stops_only_its_own_project(keyed, lab, signals):
    small = keyed.as_project("small")
    assert keyed.command("projects", "limit", "small", "--max-queued-jobs", 1).returncode == 0
    waiting = small.submit("misbehave", how="wait", folder=signals.folder)
    over_limit(small.post_job("squares", parts=1), "queue_limit")
    lab.run("squares", parts=1)
    signals.go()
    small.result(waiting)

    projects.set_limits(keyed.service, "small", max_storage_bytes=small.http.get("/v1/me").json()["stored_bytes"] + 10)
    over_limit(small.post_files("expression", TINY), "storage_limit")
    assert small.http.get("/v1/datasets?kind=expression").json()["items"] == []
    small.run("squares", parts=1)  # a result is never thrown away for lack of room
    over_limit(small.post_job("squares", parts=1), "storage_limit")
    lab.upload("expression", TINY)

    projects.set_limits(keyed.service, "small", max_requests_per_minute=5)
    over_limit(until(lambda: (answer := small.http.get("/v1/me")).is_error and answer), "rate_limit")
    assert lab.http.get("/v1/me").is_success


def test_a_service_that_others_can_reach_serves_nobody_until_there_is_a_key(tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=None, broker_url=None, threads=1)
    with socket.create_server(("127.0.0.1", 0)) as listener, Running(settings, exposed=True) as running:
        server = Server(running, listener)
        (thread := threading.Thread(target=server.serve_until_stopped)).start()
        try:
            assert running.access.admits_nobody()
            refusal(httpx.get(f"{server.url}/v1/jobs", trust_env=False), 401, "unauthorized")
        finally:
            server.should_exit = True
            thread.join()
