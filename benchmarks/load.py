"""Status and list calls with 100,000 jobs stored and 500 clients waiting, and polls beside a bare route."""

import http.client
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import psutil
from fastapi import FastAPI
from sqlalchemy import create_engine, insert, select, text, update

from benchmarks.stored_jobs import PROJECTS, STEPS, copied_id, fill
from genetempo.services.models import Job, new_id
from tests.service.servers import Postgres, Process, Stack, spare_port, until

JOBS, WAITING, MOVES_A_SECOND = 100_000, 500, 20
CALLS, POLLS, POLLERS, ROUNDS = 100, 2000, 8, 3


def bare_app():
    app, engine = FastAPI(), create_engine(os.environ["BARE_DATABASE_URL"])
    query = text("SELECT id, state, progress FROM jobs WHERE id = :id")

    @app.get("/v1/jobs/{id}")
    def status(id: str):
        with engine.connect() as connection:
            return dict(connection.execute(query, {"id": id}).mappings().one())

    return app


class Server:
    """Called through http.client, which takes little of the machine for itself."""

    idle_share = 0.0

    def __init__(self, port, pid, key):
        self._port, self._process, self._headers = port, psutil.Process(pid), {"Authorization": f"Bearer {key}"}

    def ask(self, path, connection=None):
        connection = connection or http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        connection.request("GET", path, headers=self._headers)
        return connection

    def seconds_each(self, paths):
        connection, seconds = None, []
        for path in paths:
            started = time.perf_counter()
            connection = self.ask(path, connection)
            answer_of(connection)
            seconds.append(time.perf_counter() - started)
        connection.close()
        return seconds

    def cpu_seconds(self):
        """Less what it uses when nobody calls, which on a busy machine would swamp the calls' own."""
        return sum(self._process.cpu_times()[:2]) - self.idle_share * time.perf_counter()

    def measure_idle_share(self, seconds=5):
        before = self.cpu_seconds()
        time.sleep(seconds)
        self.idle_share += (self.cpu_seconds() - before) / seconds

    def poll(self, paths):
        """Polls a second, and the server's CPU milliseconds for each."""
        cpu, started = self.cpu_seconds(), time.perf_counter()
        with ThreadPoolExecutor(POLLERS) as pool:
            list(pool.map(self.seconds_each, (paths[first::POLLERS] for first in range(POLLERS))))
        return len(paths) / (time.perf_counter() - started), 1000 * (self.cpu_seconds() - cpu) / len(paths)


def answer_of(connection):
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return body


@contextmanager
def crowd(lab, server):
    """Clients that wait, half on events, for jobs that move but do not end until the block does."""
    database, ids, over = lab.service.database, [new_id("job") for _ in range(WAITING)], threading.Event()
    with database.write() as session:
        like = session.execute(select(Job.__table__).limit(1)).mappings().one()
        running = {"project": PROJECTS[0], "state": "running", "progress": 0.0, "pipeline_id": None}
        session.execute(insert(Job), [dict(like, id=id_, finished_at=None, **running) for id_ in ids])

    def move():
        chance = np.random.default_rng(0)
        while not over.wait(1 / MOVES_A_SECOND):
            with database.write() as session:
                session.execute(update(Job).filter_by(id=str(chance.choice(ids))).values(progress=Job.progress + 0.01))

    with ExitStack() as held:
        paths = [f"/v1/jobs/{id_}{'/events' if number % 2 else '?wait=300'}" for number, id_ in enumerate(ids)]
        connections = [held.enter_context(closing(server.ask(path))) for path in paths]
        (mover := threading.Thread(target=move)).start()
        try:
            time.sleep(3)
            server.measure_idle_share()
            print(f"{WAITING} waiting clients take {server.idle_share:.1%} of a core")
            yield
        finally:
            over.set()
            mover.join()
        with database.write() as session:
            session.execute(update(Job).where(Job.id.in_(ids)).values(state="cancelled"))
        assert all(b'"cancelled"' in answer_of(connection) for connection in connections), "some did not wait"


def calls(study):
    """Each path, as a function of the number of one of the project's studies."""
    job, dataset = study["runs"][-1]["job_id"], study["inputs"]["course"]
    fixed = """
        jobs jobs?state=running jobs?state=failed jobs?algorithm=ectdisa jobs?algorithm=ectdisa&state=failed
        jobs?metadata=site=north jobs?metadata=site=north&metadata=study=study-3 jobs?metadata=year=2020
        datasets datasets?kind=expression datasets?uploaded=true datasets?metadata=site=north
        pipelines pipelines?state=failed pipelines?metadata=site=north me
        search?gene=G0 search?gene=G19000 search?gene=absent
        search?term=GO:0000000 search?term=kind+9001 search?term=cell+cycle search?term=absent
    """
    return {
        "jobs/ID": lambda number: f"jobs/{copied_id(job, number)}",
        "pipelines/ID": lambda number: f"pipelines/{copied_id(study['id'], number)}",
        "datasets/ID": lambda number: f"datasets/{copied_id(dataset, number)}",
        "jobs?cursor=ID": lambda number: f"jobs?cursor={copied_id(job, number)}",
        "jobs?pipeline_id=ID": lambda number: f"jobs?pipeline_id={copied_id(study['id'], number)}",
        "jobs?external_id=ID": lambda number: f"jobs?external_id=LIMS-{number}",
        "jobs?external_id=ID&state=succeeded": lambda number: f"jobs?external_id=LIMS-{number}&state=succeeded",
        "datasets?job_id=ID": lambda number: f"datasets?job_id={copied_id(job, number)}",
    } | {path: lambda _, path=path: path for path in fixed.split()}


@contextmanager
def bare_server(lab):
    port, url = spare_port(), lab.service.database.engine.url.render_as_string(hide_password=False)
    command = sys.executable, "-m", "uvicorn", "--factory", "benchmarks.load:bare_app", "--log-level", "warning"
    process = Process([*command, "--port", port], env=os.environ | {"BARE_DATABASE_URL": url})
    try:
        until(lambda: lab.http.get(f"http://127.0.0.1:{port}/openapi.json").is_success)
        yield Server(port, process.popen.pid, lab.key)
    finally:
        process.kill()


def measure(lab, study):
    ours, paths = Server(urlsplit(lab.url).port, lab.api.popen.pid, lab.key), calls(study)
    numbers = len(PROJECTS) * np.random.default_rng(0).integers(JOBS // len(STEPS) // len(PROJECTS), size=POLLS)
    with bare_server(lab) as bare, crowd(lab, ours):
        print(f"{'ms':46} median    p95  API's CPU")
        for name, path in paths.items():
            cpu = ours.cpu_seconds()
            median, p95 = 1000 * np.percentile(ours.seconds_each(f"/v1/{path(n)}" for n in numbers[:CALLS]), [50, 95])
            print(f"{name:46} {median:6.1f} {p95:6.1f} {1000 * (ours.cpu_seconds() - cpu) / CALLS:10.1f}", flush=True)
        polls = [f"/v1/{paths['jobs/ID'](number)}" for number in numbers]
        rounds = [[server.poll(polls) for server in (ours, bare)] for _ in range(ROUNDS)]
    (rate, cpu), (bare_rate, bare_cpu) = np.median(rounds, axis=0)
    print(f"Polls a second: {rate:.0f} ({cpu:.2f} ms of CPU each), bare {bare_rate:.0f} ({bare_cpu:.2f} ms).", end=" ")
    print(f"Ratio {rate / bare_rate:.2f}, by CPU {bare_cpu / cpu:.2f}")


def main(mode):
    with (
        TemporaryDirectory() as folder,
        Postgres() if mode == "cluster" else nullcontext() as postgres,
        Stack(Path(folder), postgres, plugins=False, threads=1, max_requests_per_minute=10**7) as stack,
    ):
        print(f"\n{mode}: ready after {sum(psutil.Process(stack.api.popen.pid).cpu_times()[:2]):.1f} s of CPU")
        lab, *_ = [stack.as_project(name) for name in dict.fromkeys(PROJECTS)]
        measure(lab, fill(lab, JOBS))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or ("embedded", "cluster"):
        main(chosen)
