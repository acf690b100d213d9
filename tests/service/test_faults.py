"""Processes and servers fail while jobs run. No job is lost, and none commits twice."""

import os
import signal
import subprocess
import time

import psutil
import pytest
from sqlalchemy import select

from genetempo.services.models import Unit
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from tests.service.servers import GENETEMPO, clean_environment, is_alive, until
from tests.service.test_jobs import TINY, refusal


def finished_by(stack, job_id):
    """The process whose result was committed."""
    job = stack.result(job_id)
    assert len(stack.http.get("/v1/datasets", params={"job_id": job_id}).json()["items"]) == 1
    return stack.rows(job["outputs"]["table"])["items"][0]["pid"]


@pytest.fixture
def cluster(stack):
    """For faults in parts that only cluster mode has."""
    return stack


def test_a_killed_compute_process_costs_only_its_shard(stack, signals):
    job_id = stack.submit("squares", parts=2, folder=signals.folder)
    psutil.Process(signals.started(2)).kill()
    signals.started(3)
    signals.go()
    job = stack.result(job_id)
    assert [row["share"] for row in stack.rows(job["outputs"]["table"])["items"]] == [0.2, 0.8]
    assert (job["attempts"], len(signals.pids())) == (2, 3)


def test_a_job_longer_than_its_lease_runs_once(stack, signals):
    job_id = stack.submit("misbehave", how="wait", folder=signals.folder)
    signals.started()
    time.sleep(5)
    signals.go()
    assert [finished_by(stack, job_id)] == signals.pids()


def test_a_job_and_its_data_survive_a_killed_worker(stack, signals):
    dataset = stack.upload("expression", TINY)["id"]
    job_id = stack.submit("misbehave", {"expression": dataset}, how="wait", folder=signals.folder)
    signals.started()
    stack.worker.kill()
    stack.worker.start()
    second = signals.started(2)
    signals.go()
    stack.wait_until_ready()
    assert finished_by(stack, job_id) == second


def test_a_kernel_does_not_outlive_its_supervisor(stack, signals):
    job_id = stack.submit("misbehave", how="spin", folder=signals.folder)
    pid = signals.started()
    psutil.Process(pid).parent().kill()
    until(lambda: not is_alive(pid), seconds=10)
    if stack.postgres is None:
        stack.api.popen.wait()
        stack.api.start()
        stack.wait_until_ready()
    signals.started(2)
    assert stack.http.post(f"/v1/jobs/{job_id}/cancel").json()["attempts"] == 2


def test_a_frozen_supervisor_is_fenced_out(cluster, signals):
    job_id = cluster.submit("misbehave", how="wait", folder=signals.folder)
    supervisor = psutil.Process(signals.started()).parent()
    supervisor.suspend()
    try:
        second = signals.started(2)
        psutil.Process(second).suspend()
        signals.go()  # the first attempt finishes, and its supervisor wakes to an answer that is no longer its to give
        time.sleep(0.5)
    finally:
        supervisor.resume()
    time.sleep(1)
    assert cluster.job(job_id)["state"] == "running"
    psutil.Process(second).resume()
    assert finished_by(cluster, job_id) == second


def test_jobs_are_accepted_while_redis_is_down_and_run_when_it_is_back(cluster):
    cluster.redis.kill()
    try:
        job_id = cluster.submit("squares", parts=3)
        refusal(cluster.http.get("/readyz"), 503, "workers_unreachable")
    finally:
        cluster.redis.start()
    assert cluster.result(job_id)["attempts"] == 1


def test_flushed_wake_ups_are_sent_again(cluster, signals):
    job_id = cluster.submit("squares", parts=8, folder=signals.folder)
    signals.started(2)
    until(lambda: cluster.broker.llen("genetempo"))
    cluster.broker.flushall()
    until(lambda: cluster.broker.llen("genetempo"))
    signals.go()
    assert (cluster.result(job_id)["attempts"], len(signals.pids())) == (1, 8)


def test_work_done_while_postgres_is_down_is_committed_when_it_is_back(cluster, signals):
    job_id = cluster.submit("misbehave", how="wait", folder=signals.folder)
    first = signals.started()
    cluster.postgres.crash()
    try:
        refusal(cluster.http.get(f"/v1/jobs/{job_id}"), 503, "database_unavailable")
        signals.go()
        time.sleep(4)  # past the lease
    finally:
        cluster.postgres.start()
    assert [finished_by(cluster, job_id)] == signals.pids() == [first]


def test_sigterm_lets_a_short_shard_finish_and_hands_a_long_one_back_unblamed(stack, signals):
    job_id = stack.submit("misbehave", how="wait", folder=signals.folder)
    signals.started()
    stack.run("squares", parts=0)  # so that the other slot has started
    short = stack.submit("misbehave", how="nap", folder=signals.folder)
    signals.started(2)
    assert stack.worker.terminate() == 0
    with stack.service.database.read() as session:
        units = select(Unit.job_id, Unit.state, Unit.crashes, Unit.losses).where(Unit.job_id.in_([job_id, short]))
        left = session.execute(units).all()
    stack.worker.start()
    signals.go()
    stack.wait_until_ready()
    assert left == [(job_id, "queued", 0, 0)]
    assert [finished_by(stack, short), finished_by(stack, job_id)] == signals.pids()[1:]


def test_processes_that_are_ended_or_suspended_from_outside_do_not_fail_the_job(stack, signals):
    job_id = stack.submit("misbehave", how="wait", folder=signals.folder)
    for count, sent in enumerate((signal.SIGTERM, signal.SIGSTOP, signal.SIGTERM), 1):
        os.kill(signals.started(count), sent)
    signals.started(4)
    signals.go()
    assert stack.result(job_id)["attempts"] == 4


def test_a_second_embedded_service_is_refused(tmp_path):
    with Service(Settings(data_dir=tmp_path, database_url=None, broker_url=None)).database.alone():
        command, environment = [GENETEMPO, "serve", "--port", "0"], clean_environment(data_dir=tmp_path)
        second = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (second.returncode, "Another genetempo" in second.stderr) == (2, True)
