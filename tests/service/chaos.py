"""Mixed work on a service whose parts are killed, frozen and flushed at random. See also benchmarks/chaos.py."""

import json
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from hashlib import sha256

import httpx
import psutil
from sqlalchemy import func, select

from genetempo.services.models import Blob, Dataset, Delivery, Hold, Project, Unit
from tests.service.servers import Stack, frozen, until
from tests.service.test_webhooks import Receiver

LEASE_SECONDS = 3
_CLIENTS = 6
_PATIENCE_SECONDS = 300
_UPLOAD = ("tiny.tsv", b"gene\t0\t1\t2\na\t1.5\t2\t3\nb\t3\t2.5\t1\n")


def workload(stack):
    """Paths and bodies, each as often as it should be drawn. Being few, they keep making and deleting equal data."""
    jobs = [{"algorithm": "simulate_modules", "params": {"n_genes": 200, "seed": seed}} for seed in range(6)]
    jobs += [{"algorithm": "squares", "params": {"parts": parts}} for parts in (1, 2, 3, 5, 8)]
    small, large = (stack.run("simulate_modules", n_genes=count)["outputs"] for count in (300, 6000))
    course, inputs = {"expression": small["expression"]}, {name: large[name] for name in ("expression", "gene_sets")}
    jobs += [{"algorithm": "coexpression", "inputs": course, "params": {"measure": "pearson", "max_edges": 2000}}]
    jobs += [{"algorithm": "kmeans", "inputs": course, "params": {"k": 4, "restarts": 2, "test": False}}]
    jobs += [{"algorithm": "ectdisa", "inputs": inputs}]  # in shards, and two stages
    steps = {
        "data": {"algorithm": "simulate_modules", "params": {"n_genes": 200}},
        "mean": {"algorithm": "mean_of", "inputs": {"expression": "data.expression"}},
        "terms": {"algorithm": "enrich", "inputs": {"modules": "data.truth", "gene_sets": "data.gene_sets"}},
    }
    return [("/v1/jobs", job) for job in jobs] + [("/v1/pipelines", {"steps": steps})] * 2


class Client:
    """It repeats what a careful client would repeat. Any other refusal, and any 500, is a failure."""

    def __init__(self, stack):
        self._http, self.repeats = stack.http, 0

    def call(self, method, path, **request):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                response = self._http.request(method, path, timeout=20, **request)
                if response.is_success or (method, response.status_code) == ("DELETE", 404):
                    return response
                assert response.json()["code"] in ("database_unavailable", "deleted_meanwhile"), response.text
            self.repeats += 1
            time.sleep(0.2)
        raise TimeoutError(f"{method} {path} was never answered.")

    def get(self, path, **query):
        return self.call("GET", path, params=query).json()

    def submit(self, name, path, body):
        body = body | {"reuse": False, "external_id": name}
        return f"{path}/{self.call('POST', path, json=body, headers={'idempotency-key': name}).json()['id']}"

    def result(self, address):
        """Its notes and its outputs' digests, once it has succeeded, and the most attempts that it took."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (work := self.get(address, wait=5))["state"] in ("queued", "running"):
            assert time.monotonic() < deadline, f"Lost: {work}"
        assert work["state"] == "succeeded", work
        assert len(self.get(address.rpartition("/")[0], external_id=work["external_id"])["items"]) == 1
        jobs = self.get("/v1/jobs", pipeline_id=work["id"])["items"] if "runs" in work else [work]
        assert len(jobs) == len(work.get("runs", jobs))
        digests = {}
        for job in jobs:
            stored = self.get("/v1/datasets", job_id=job["id"])["items"]
            assert sorted(dataset["id"] for dataset in stored) == sorted(job["outputs"].values())
            digests[job["algorithm"]] = job["notes"]
            digests |= {(job["algorithm"], name): self.digest(id_) for name, id_ in job["outputs"].items()}
        return digests, max(job["attempts"] for job in jobs)

    def digest(self, dataset_id):
        return sha256(self.call("GET", f"/v1/datasets/{dataset_id}/content?format=gt").content).hexdigest()

    def upload_and_delete(self, name):
        form = {"data": {"kind": "expression"}, "files": {"file": _UPLOAD}, "headers": {"idempotency-key": name}}
        dataset = self.call("POST", "/v1/datasets", **form).json()
        assert self.digest(dataset["id"]) == dataset["digest"]
        self.call("DELETE", f"/v1/datasets/{dataset['id']}")


class Faults:
    """Each lasts a while and is then undone. Faults of different parts overlap."""

    def __init__(self, stack):
        self._stack, self.exits = stack, []
        self.kinds = {
            ("api", "killed"): partial(self._restart, stack.api.kill, stack.api.start),
            ("api", "frozen"): partial(self._freeze, stack.api.family),
            ("compute", "killed"): partial(self._kill, self._computing),
            ("compute", "frozen"): partial(self._freeze, lambda: self._computing()[:1]),
        }
        if postgres := stack.postgres:
            drop = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ^@ 'genetempo'"
            self.kinds |= {
                ("postgres", "killed"): partial(self._restart, postgres.crash, postgres.start),
                ("postgres", "frozen"): partial(self._freeze, postgres.family),
                ("postgres", "flushed"): lambda _: postgres.execute(drop),
                ("redis", "killed"): partial(self._restart, stack.redis.kill, self._start_redis),
                ("redis", "frozen"): partial(self._freeze, stack.redis.family),
                ("redis", "flushed"): lambda _: stack.broker.flushall(),
                ("slot", "killed"): partial(self._kill, lambda: [process.parent() for process in self._computing()]),
            }
        for number, worker in enumerate(stack.workers):
            self.kinds[f"worker {number}", "killed"] = partial(self._restart, worker.kill, worker.start)
            self.kinds[f"worker {number}", "frozen"] = partial(self._freeze, worker.family)

    def supervise(self, busy, over):
        """A process refuses to start while the database is away. Start it again, as Compose or systemd would."""
        parts = {"api": self._stack.api} | {f"worker {n}": worker for n, worker in enumerate(self._stack.workers)}
        while not over.wait(0.2):
            for part, process in parts.items():
                if busy[part].acquire(blocking=False):
                    if (status := process.popen.poll()) is not None:
                        self.exits.append((part, status))
                        process.start()
                    busy[part].release()

    def _computing(self):
        """The busy ones first."""
        states = {}
        for process in (process for parent in self._stack.workers or [self._stack.api] for process in parent.family()):
            with suppress(psutil.NoSuchProcess):
                if "jobs" in process.cmdline():
                    states[process] = process.status()
        return sorted(states, key=lambda process: states[process] != psutil.STATUS_RUNNING)

    def _start_redis(self):
        self._stack.redis.start()
        until(self._stack.broker.ping)

    @staticmethod
    def _kill(candidates, _):
        with suppress(psutil.NoSuchProcess):
            until(candidates)[0].kill()

    @staticmethod
    def _freeze(processes, seconds):
        with frozen(until(processes)):
            time.sleep(seconds)

    @staticmethod
    def _restart(kill, start, seconds):
        kill()
        time.sleep(seconds / 4)
        start()


def run(folder, postgres, *, count, rounds, seed):
    """`count` jobs and pipelines, under each kind of fault `rounds` times. Returns figures, if all was well."""
    settings = {"lease_seconds": LEASE_SECONDS, "database_timeout_seconds": LEASE_SECONDS, "webhook_hosts": "127.0.0.1"}
    with Stack(folder, postgres, workers=2, threads=1 if postgres else 2, **settings) as stack, Receiver(stack) as lims:
        client, faults, chance = Client(stack), Faults(stack), random.Random(seed)
        requests = workload(stack)
        addresses = [client.submit(f"quiet-{number}", *request) for number, request in enumerate(requests)]
        quiet = [client.result(address)[0] for address in addresses]
        for address in addresses:
            client.call("DELETE", address)

        threading.Thread(target=lims.serve_forever, args=(0.01,)).start()
        stack.callback(lims.shutdown)
        lims.subscribe()
        kinds = [kind for _ in range(rounds) for kind in chance.sample(list(faults.kinds), len(faults.kinds))]
        due = {count * (place + 1) // (len(kinds) + 1): kind for place, kind in enumerate(kinds)}
        assert len(due) == len(kinds)
        busy, strikes, kept = {part: threading.Lock() for part, _ in kinds}, [], {}

        def strike(kind, delay, seconds):
            try:
                time.sleep(delay)
                faults.kinds[kind](seconds)
            finally:
                busy[kind[0]].release()

        def see_through(number):
            own = random.Random(f"{seed}/{number}")
            if kind := due.get(number):
                busy[kind[0]].acquire()
                strikes.append(striking.submit(strike, kind, own.uniform(0, 0.2), own.uniform(0.2, 2) * LEASE_SECONDS))
            which = own.randrange(len(requests))
            address = client.submit(f"chaos-{number}", *requests[which])
            if own.random() < 0.2:
                client.upload_and_delete(f"upload-{number}")
            digests, attempts = client.result(address)
            assert digests == quiet[which], address
            if own.random() < 0.8 or which % 2:  # half the requests never keep a result, so their blobs come and go
                client.call("DELETE", address)
            else:
                kept[address] = digests
            return address.rpartition("/")[2], attempts

        started, over = time.monotonic(), threading.Event()
        (supervisor := threading.Thread(target=faults.supervise, args=(busy, over))).start()
        stack.callback(supervisor.join)
        stack.callback(over.set)
        with ThreadPoolExecutor(len(busy)) as striking, ThreadPoolExecutor(_CLIENTS) as clients:
            attempts = dict(clients.map(see_through, range(count)))
        for done in strikes:
            done.result()
        seconds = time.monotonic() - started
        assert all(postgres and status == 2 for _, status in faults.exits), faults.exits

        assert {address: client.result(address)[0] for address in kept} == kept
        until(lambda: attempts.keys() <= _events(lims).keys())
        assert {work_id: len(ids) for work_id, ids in _events(lims).items()} == dict.fromkeys(attempts, 1)
        _audit(stack.service, count)
    return {
        "seconds": round(seconds),
        "faults": len(kinds),
        "repeated requests": client.repeats,
        "attempts": dict(sorted(Counter(attempts.values()).items())),
        "messages sent again": len(lims.received) - count,
    }


def _events(receiver):
    ids = defaultdict(set)
    for _, headers, body in list(receiver.received):
        ids[json.loads(body)["data"]["id"]].add(headers["webhook-id"])
    return ids


def _audit(service, messages):
    """The books balance, and nothing is left over."""
    with service.database.snapshot() as session:
        rows = [session.scalar(select(func.count()).select_from(model)) for model in (Unit, Hold, Delivery)]
        needs = session.scalars(select(Dataset.blobs)).all()
        uses = dict(session.execute(select(Blob.digest, Blob.uses).where(Blob.uses != 0)).all())
        assert session.get_one(Project, "default").stored_bytes == sum(sum(sizes.values()) for sizes in needs)
    assert rows == [0, 0, messages]
    assert uses == Counter(digest for sizes in needs for digest in sizes)
    for digest in uses:
        service.blobs.open(digest).close()
