"""Run a job or a pipeline on a service, over its public routes."""

import json
import math
import os
import time
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from genetempo.cli.output import progress_bar, say, show_notes
from genetempo.core.errors import InputError
from genetempo.core.formats.file_input import FileInput
from genetempo.core.journal import Note
from genetempo.core.kinds import Kind, each_input
from genetempo.core.kinds.archive import scratch_file, unpack
from genetempo.core.pipelines.graph import names_stored_data
from genetempo.core.result import Provenance
from genetempo.core.sharded import Progress
from genetempo.reports.folder import CRATE, REPORT
from genetempo.reports.section import Section

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 70  # a rate limit lasts a minute
_PASSING = (429, 502, 503, 504)


class Client:
    def __init__(self, url: str, api_key: str | None = None, *, use_proxy: bool = True) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._url, self._has_answered = url, False
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(None, connect=10), trust_env=use_proxy)

    @classmethod
    def to(cls, url: str) -> Self:
        return cls(url, os.environ.get("GENETEMPO_API_KEY", "").strip())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, source: FileInput) -> Any:
        kind = source.kinds[0] if len(source.kinds) == 1 else source.read().kind
        with ExitStack() as opened:
            files = [(role, (path.as_posix(), opened.enter_context(path.open("rb")))) for role, path in source.parts]
            form = {"kind": kind, "options": json.dumps(source.options)}
            return self._call("POST", "datasets", data=form, files=files).json()

    def upload_all(self, files: dict[str, Any]) -> dict[str, Any]:
        return each_input(files, self._id_of)

    def _id_of(self, source: FileInput) -> str:
        if not source.paths[0].exists() and names_stored_data(source.name):
            return source.name
        dataset = self.upload(source)
        show_notes((Note(**note) for note in dataset["notes"]), source.name)
        return dataset["id"]

    def run_job(self, algorithm: str, inputs: dict[str, Any], params: dict[str, Any]) -> Any:
        job = self.see_through("jobs", {"algorithm": algorithm, "inputs": inputs, "params": params}, algorithm)
        if job["state"] != "succeeded":
            raise InputError(**job["error"] or {"code": "cancelled", "message": f"{job['id']} was cancelled."})
        if job["reused_from"]:
            say(f"This is the result of the identical job {job['reused_from']}.")
        return job

    def see_through(self, collection: str, request: dict[str, Any], title: str) -> Any:
        """Submit a job or a pipeline, and return it once it has ended. Ctrl-C cancels it."""
        work = self._call("POST", collection, json=request).json()
        path = f"{collection}/{work['id']}"
        try:
            with progress_bar(title) as report:
                while work["state"] in ("queued", "running"):
                    work = self._call("GET", path, params={"wait": _POLL_SECONDS}).json()
                    report(_progress(work))
        except KeyboardInterrupt:
            self._call("POST", f"{path}/cancel")
            raise
        return work

    def section(self, job_id: str, outputs: dict[str, str]) -> Section:
        record = Provenance(**self._call("GET", f"jobs/{job_id}/provenance").json())
        return Section(record, {}, each_input(outputs, self._download))

    def save_report(self, path: str, folder: Path, *, crate: bool = False) -> list[Path]:
        """Of the job or pipeline at `path`; with `crate`, also that."""
        targets = {"report": folder / REPORT} | ({"crate": folder / CRATE} if crate else {})
        for route, target in targets.items():
            target.write_bytes(self._call("GET", f"{path}/{route}").content)
        return list(targets.values())

    def _download(self, dataset_id: str) -> Kind:
        with scratch_file() as file:
            file.write(self._call("GET", f"datasets/{dataset_id}/content", params={"format": "gt"}).content)
            return unpack(file)

    def _call(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Every request is safe to repeat, so a job outlasts a restart of the service, or a limit that soon passes."""
        url, headers = f"{self._url.rstrip('/')}/v1/{path}", {"Idempotency-Key": uuid.uuid4().hex}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                response = self._http.request(method, url, headers=headers, **arguments)
            except (httpx.TransportError, httpx.InvalidURL) as fault:
                error = InputError("server_unreachable", f"The service at {self._url} cannot be reached: {fault}")
                pause = 1 if self._has_answered else math.inf  # a wrong address is told at once
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                error, pause = self._refusal(response), _pause(response)
            if time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)

    def _refusal(self, response: httpx.Response) -> InputError:
        if response.headers.get("content-type") == "application/problem+json":
            return InputError(response.json()["code"], response.json()["detail"])
        return InputError("server_unreachable", f"{self._url} answered {response.status_code}. Is it genetempo?")


def _pause(response: httpx.Response) -> float:
    """How long until a refused request is worth sending again."""
    asked = response.headers.get("retry-after", "")
    return math.inf if response.status_code not in _PASSING else float(asked) if asked.isdecimal() else 1


def _progress(work: Any) -> Progress:
    if "runs" in work:
        under_way = [run["name"] for run in work["runs"] if run["state"] in ("waiting", "queued", "running")]
        return Progress(
            next(iter(under_way), ""), len(work["runs"]) - len(under_way), len(work["runs"]), work["progress"]
        )
    stage = work["stage"] or {"name": work["state"], "done": 0, "total": 1}
    return Progress(stage["name"], stage["done"], stage["total"], work["progress"])
