"""No request gets a 500, or an answer that the OpenAPI document does not describe. In both modes.

With THOROUGH=true, Schemathesis also tries every field's bounds and chains of requests, for some minutes.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.needs import ROOT
from tests.service.servers import Stack

THOROUGH = os.environ.get("THOROUGH") == "true"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance"
)
COURSE = "gene\t0h\t1h\t2h\t3h\n" + "".join(f"g{n}\t{n + 5}\t{n * n}\t{90 - 7 * n}\t{n % 3}\n" for n in range(12))
FILES = {
    "expression": ("course.tsv", COURSE.encode()),
    "gene_sets": ("sets.gmt", b"s\t\tg1\tg2\tg3\n"),
    "modules": ("modules.gmt", b"m\t\tg1\tg2\nn\t\tg3\tg4\n"),
    "network": ("network.tsv", b"source\ttarget\tweight\ng1\tg2\t0.5\n"),
    "ontology": ("terms.obo", b"[Term]\nid: s\nname: a term\n"),
    "table": ("table.tsv", b"from\tto\ng1\th1\n"),
}
AWKWARD = ["\0", "\ud800", "é" * 3000, 2**63, -(10**400), 1e308, float("nan"), None, {"\0\ud800": []}]


@pytest.fixture(scope="module")
def lab(database, tmp_path_factory):
    """No webhook may go anywhere, and no job may take long."""
    limits = {"max_job_seconds": 5, "max_memory_bytes": 10**9, "max_queued_jobs": 3, "max_requests_per_minute": 10**6}
    folder = tmp_path_factory.mktemp("contract")
    with Stack(folder, database, plugins=False, threads=1, webhook_hosts="", **limits) as running:
        yield running.as_project("lab")


@pytest.fixture(scope="module")
def real(lab):
    by_kind = {kind: lab.upload(kind, file)["id"] for kind, file in FILES.items()}
    step = {"algorithm": "select_samples", "inputs": {"expression": by_kind["expression"]}}
    step["params"] = {"where": ["time>=1"]}

    def finished(collection, body):
        work = lab.http.get(lab.http.post(f"/v1/{collection}", json=body).headers["location"], params={"wait": 120})
        assert work.json()["state"] == "succeeded"
        return work.json()["id"]

    jobs = [finished("jobs", step) for _ in range(2)]
    pipelines = [finished("pipelines", {"steps": {"late": step}}) for _ in range(2)]
    return {
        "datasets": list(by_kind.values()),
        "jobs": jobs[:1],
        "pipelines": pipelines[:1],
        "spare": [jobs[1], pipelines[1], lab.upload("table", FILES["table"])["id"]],
        "ports": {
            algorithm["name"]: {port["name"]: by_kind.get(port["kinds"][0]) for port in algorithm["inputs"]}
            for algorithm in lab.http.get("/v1/algorithms").json()["items"]
        },
    }


def variants(tree):
    """Copies with one awkward value or key."""
    yield from AWKWARD
    if isinstance(tree, list):
        yield from ([variant, *tree[1:]] for variant in variants(tree[0] if tree else 0))
    elif isinstance(tree, dict):
        for name, branch in tree.items():
            yield from (tree | {name: variant} for variant in variants(branch))
        yield from (tree | {key: 1} for key in AWKWARD[:3])


def test_values_that_json_allows_and_a_database_does_not(lab, real):
    """Schemathesis makes neither half a surrogate pair nor NaN."""
    course, labels = real["datasets"][0], {"external_id": "a", "metadata": {"a": 1}}
    step = {"algorithm": "select_samples", "inputs": {"expression": course}, "params": {"where": ["time>=1"]}}
    study = {"steps": {"a": step | {"for_each": None}}, "params": {"a": {"where": ["time>=1"]}}, "title": "a"}
    options = {"encoding": "utf-8", "worksheet": None, "time_map": {"a": 1}, "annotation_columns": []}
    bodies = {
        "/v1/jobs": step | labels,
        "/v1/estimates": {"algorithm": "simulate_modules", "params": {"seed": 0, "n_genes": 1000, "sd": 0.3}},
        "/v1/pipelines": study | {"inputs": {}, "metadata": {"a": 1}},
        "/v1/webhooks": {"url": "https://lims.example/", "events": ["job.failed"]},
        f"/v1/datasets/{course}/reread": {"options": options} | labels,
    }
    for path, body in bodies.items():
        for variant in map(json.dumps, variants(body)):
            answer = lab.http.post(path, content=variant, headers={"content-type": "application/json"})
            assert answer.status_code < 500, (path, variant[:500])
    for collection in ("jobs", "pipelines", "datasets"):
        assert lab.http.get(f"/v1/{collection}?limit=1000").status_code == 200


def test_schemathesis_finds_nothing(lab, real, tmp_path):
    phases, examples = ("examples,coverage,fuzzing,stateful", 40) if THOROUGH else ("examples,fuzzing", 6)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{lab.url}/openapi.json", "--no-color"),
        *("--header", f"Authorization: Bearer {lab.key}", "--checks", CHECKS, "--max-redirects", 0),
        *("--phases", phases, "--max-examples", examples, "--seed", 0, "--generation-database", "none"),
        *("--suppress-health-check", "all", "--request-timeout", 120, "--no-shrink"),
    ]
    hooks = {"SCHEMATHESIS_HOOKS": str(ROOT / "tests/service/real_ids.py"), "REAL_IDS": json.dumps(real)}
    environment = os.environ | hooks | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(list(map(str, command)), cwd=tmp_path, env=environment, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert re.search(rf'{real["jobs"][0]}/\w+", "status": 200', (lab.folder / "log").read_text()), "no id was real"
