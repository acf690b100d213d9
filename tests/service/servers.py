"""Real servers on spare loopback ports, started and stopped by the tests."""

import copy
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from genetempo.services import keys
from genetempo.services.service import Service
from genetempo.services.settings import Settings
from tests.needs import lacking

GENETEMPO = str(Path(sys.executable).with_name("genetempo"))
PLUGINS = Path(__file__).parent / "plugins"


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=90):
    """The first truthy value of `condition`. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, psycopg.OperationalError, redis.ConnectionError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError(f"Still waiting after {seconds} s.")


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def family_of(pid):
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


@contextmanager
def frozen(processes):
    with ExitStack() as thawing:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                thawing.enter_context(suppress(psutil.NoSuchProcess))
                thawing.callback(process.resume)
        yield


def program(name):
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacking(f"cluster mode needs the program {name}")


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GENETEMPO_", "AWS_"))}
    return inherited | {
        f"GENETEMPO_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


class Process:
    """A command that can be stopped, with all its descendants, and started again."""

    def __init__(self, command, **options):
        self._command, self._options = [str(word) for word in command], options
        self.start()

    def start(self):
        self.popen = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **self._options
        )

    def family(self):
        return family_of(self.popen.pid)

    def terminate(self):
        """Its exit status after SIGTERM, once nothing of it is left."""
        family = self.family()
        self.popen.terminate()
        status = self.popen.wait(30)
        until(lambda: not any(is_alive(process.pid) for process in family), seconds=10)
        return status

    def kill(self):
        family = self.family() if self.popen.poll() is None else []
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()
        until(lambda: not any(is_alive(process.pid) for process in family))


class Postgres(ExitStack):
    def __init__(self, user="genetempo", password="test-password", *, fsync=True):
        """Without `fsync` it is quicker, and still survives its own crash."""
        super().__init__()
        self._fsync = fsync
        initdb, self._ctl = program("initdb"), program("pg_ctl")
        self.port = spare_port()
        self._address = f"postgresql://{user}:{password}@127.0.0.1:{self.port}"
        # Postgres will not run as root, and the user that it runs as cannot enter pytest's folders.
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}
        (self._folder / "password").write_text(password)
        if self._as:
            shutil.chown(self._folder, "nobody")
        self._call(
            initdb, "-D", "data", "-U", user, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"
        )
        self.start()
        self.callback(self.crash)

    def _call(self, *command, check=True):
        subprocess.run(command, cwd=self._folder, stdout=subprocess.DEVNULL, check=check, **self._as)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync={self._fsync}"
        self._call(self._ctl, "-D", "data", "-l", "log", "-o", options, "--wait", "start")

    def crash(self):
        self._call(self._ctl, "-D", "data", "--mode=immediate", "stop", check=False)

    def family(self):
        return family_of(int((self._folder / "data/postmaster.pid").read_text().split()[0]))

    def execute(self, statement):
        with psycopg.connect(f"{self._address}/postgres", autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, name=None, options=""):
        name = name or f"db{time.time_ns()}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return f"{self._address}/{name}"


class S3(ExitStack):
    """moto's server. `environment` gives a client its address and dummy credentials, so that it looks for no others."""

    url = "s3://bucket/genetempo"

    def __init__(self):
        super().__init__()
        from moto.server import ThreadedMotoServer

        port = spare_port()
        self._new_server = partial(ThreadedMotoServer, "127.0.0.1", port, verbose=False)
        self._start()
        self.callback(lambda: self._server.stop())
        self.http = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "NO_PROXY": "127.0.0.1",
        }
        self.http.put("/bucket").raise_for_status()

    def _start(self):
        self._server = self._new_server()
        self._server.start()

    @contextmanager
    def down(self):
        self._server.stop()
        try:
            yield
        finally:
            self._start()

    def names(self):
        return re.findall("<Key>genetempo/(.*?)</Key>", self.http.get("/bucket").text)


class Stack(ExitStack):
    """A whole service: `serve` alone or, given a Postgres, with its own Redis and Celery workers."""

    def __init__(self, folder, postgres=None, plugins=True, *, workers=1, backup=None, environment=(), **settings):
        super().__init__()
        self.folder, self.postgres, port = folder, postgres, spare_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = {"data_dir": folder / "data", "threads": 2, "database_url": None} | settings
        self.http = self.enter_context(httpx.Client(base_url=self.url, timeout=150, trust_env=False))
        try:
            if postgres:
                database_url = settings["database_url"] or postgres.new_database()
                settings |= {"database_url": database_url, "broker_url": self._start_redis()}
            self.settings = Settings(**settings)
            self.environment = clean_environment(**settings) | ({"PYTHONPATH": str(PLUGINS)} if plugins else {})
            self.environment.update(environment)
            if backup or postgres:
                set_up = ["restore", backup] if backup else ["migrate"]
                subprocess.run([GENETEMPO, *set_up], env=self.environment, check=True)
            self.api = self._start([GENETEMPO, "serve", "--port", port], env=self.environment)
            self.workers = [
                self._start([GENETEMPO, "worker"], env=self.environment) for _ in range(workers) if postgres
            ]
            self.worker = self.workers[0] if postgres else self.api
            self.wait_until_ready()
        except BaseException:
            self.close()
            raise

    def _start(self, command, **options):
        log = self.enter_context((self.folder / "log").open("ab"))
        process = Process(command, cwd=self.folder, stderr=log, **options)
        self.callback(process.kill)
        return process

    def _start_redis(self):
        port = spare_port()
        self.redis = self._start([program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""])
        self.broker = self.enter_context(redis.Redis(port=port, host="127.0.0.1"))
        until(self.broker.ping)
        return f"redis://127.0.0.1:{port}/0"

    def wait_until_ready(self):
        until(lambda: self.http.get("/readyz").is_success)

    @cached_property
    def service(self):
        """For doing what an operator does."""
        service = Service(self.settings)
        self.callback(service.database.engine.dispose)
        return service

    def as_project(self, project, **key):
        """The same service, called with a new key."""
        view = copy.copy(self)
        row, view.key = keys.create(self.service, project, **key)
        headers = {"authorization": f"Bearer {view.key}"}
        view.http = self.enter_context(httpx.Client(base_url=self.url, timeout=150, trust_env=False, headers=headers))
        view.key_id = row.id
        return view

    def command(self, *words):
        return subprocess.run([GENETEMPO, *map(str, words)], env=self.environment, capture_output=True, text=True)

    def post_files(self, kind, *files, options=None, **companions):
        """Each file is a path, or a name and its content."""
        parts = [*(("file", file) for file in files), *companions.items()]
        parts = [(role, (file.name, file.read_bytes()) if isinstance(file, Path) else file) for role, file in parts]
        return self.http.post(
            "/v1/datasets", data={"kind": kind} | ({"options": options} if options else {}), files=parts
        )

    def upload(self, kind, *files, **more):
        response = self.post_files(kind, *files, **more)
        assert response.status_code == 201, response.text
        return response.json()

    def post_job(self, algorithm, inputs=None, **params):
        """It runs, even if the same has run before."""
        body = {"algorithm": algorithm, "inputs": inputs or {}, "params": params, "reuse": False}
        return self.http.post("/v1/jobs", json=body)

    def submit(self, algorithm, inputs=None, **params):
        response = self.post_job(algorithm, inputs, **params)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id, wait=0):
        return self.http.get(f"/v1/jobs/{job_id}", params={"wait": wait}).json()

    def result(self, job_id):
        job = self.job(job_id, wait=120)
        assert job["state"] == "succeeded", job
        return job

    def run(self, algorithm, inputs=None, **params):
        return self.result(self.submit(algorithm, inputs, **params))

    def digests(self, job):
        """Of a job's outputs as they are downloaded."""
        return {name: sha256(self.content(dataset_id)).hexdigest() for name, dataset_id in job["outputs"].items()}

    def content(self, dataset_id, format="gt"):
        return self.http.get(f"/v1/datasets/{dataset_id}/content", params={"format": format}).raise_for_status().content

    def rows(self, dataset_id, **query):
        return self.http.get(f"/v1/datasets/{dataset_id}/rows", params=query).json()
