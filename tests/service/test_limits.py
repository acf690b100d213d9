"""A service with tight limits, in both modes."""

import gzip
import socket
from contextlib import ExitStack

import pytest

from tests.service.servers import Stack, is_alive
from tests.service.test_jobs import TINY, refusal


@pytest.fixture(scope="module")
def strict(database, tmp_path_factory):
    limits = {"max_job_seconds": 8, "max_memory_bytes": 900_000_000, "max_bytes": 20_000, "max_unpacked_bytes": 100_000}
    with Stack(tmp_path_factory.mktemp("strict"), database, threads=1, **limits) as running:
        yield running


@pytest.mark.parametrize(("how", "code"), [("hoard", "memory_limit"), ("spin", "time_limit")])
def test_a_job_past_a_limit_is_killed_and_not_retried(strict, signals, how, code):
    job = strict.job(strict.submit("misbehave", how=how, folder=signals.folder), wait=120)
    assert (job["state"], job["error"]["code"], job["attempts"]) == ("failed", code, 1)
    assert not is_alive(signals.started())


def test_a_job_that_cannot_fit_is_refused_at_submission(strict):
    refusal(strict.post_job("simulate_modules", n_genes=1_000_000, n_times=2000), 422, "memory_limit")


def test_large_bodies_are_refused(strict):
    refusal(strict.post_files("expression", ("big.tsv", TINY[1] * 1000)), 413, "too_large")
    refusal(strict.post_files("expression", ("bomb.tsv.gz", gzip.compress(TINY[1] * 100_000))), 413, "too_large")
    chunks = (b" " * 100_000 for _ in range(11))
    refusal(
        strict.http.post("/v1/jobs", content=chunks, headers={"content-type": "application/json"}), 413, "too_large"
    )
    assert strict.upload("expression", TINY)["shape"] == [2, 2]


def test_an_estimate_says_whether_a_job_fits_and_runs_nothing(strict):
    before = strict.http.get("/v1/jobs").json()

    def estimate(**params):
        return strict.http.post("/v1/estimates", json={"algorithm": "simulate_modules", "params": params})

    small, large = estimate().json(), estimate(n_genes=1_000_000, n_times=2000).json()
    assert (small["fits"], small["reason"], large["fits"]) == (True, None, False)
    assert small["memory_bytes"] < 900_000_000 < large["memory_bytes"]
    refusal(estimate(n_genes=0), 422, "invalid_parameter")
    assert strict.http.get("/v1/jobs").json() == before


def test_a_job_that_would_take_too_long_is_refused_at_submission(strict):
    refusal(strict.post_job("forecast", seconds=1000), 422, "time_limit")


def test_more_clients_can_wait_than_the_shell_allows_open_files(tmp_path):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, usual[1]))
        try:
            stack = held.enter_context(Stack(tmp_path, threads=1))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, usual)
        for _ in range(300):
            held.enter_context(socket.create_connection(("127.0.0.1", stack.http.base_url.port)))
        assert stack.http.get("/v1/me", headers={"connection": "close"}).is_success
        assert stack.http.get("/v1/me", timeout=20).is_success  # on a new connection
