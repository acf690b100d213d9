"""Run a job on a service, over its public routes."""

import json
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import httpx

from genetempo.cli.output import Outcome, progress_bar, show_notes
from genetempo.cli.sources import FileInput
from genetempo.core.errors import InputError
from genetempo.core.journal import Note
from genetempo.core.kinds import Kind, each_input
from genetempo.core.kinds.archive import scratch_file, unpack
from genetempo.core.result import Provenance
from genetempo.core.sharded import Progress

_POLL_SECONDS = 0.25


class Client:
    def __init__(self, url: str, api_key: str | None = None, *, use_proxy: bool = True) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._url = url
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(None, connect=10), trust_env=use_proxy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def run(self, algorithm: str, files: dict[str, Any], params: dict[str, Any]) -> Outcome:
        inputs: dict[str, Any] = {}
        for name, value in files.items():
            inputs |= each_input({name: value}, partial(self._upload_and_tell, name))
        return self.run_job(algorithm, inputs, params)

    def upload(self, source: FileInput) -> Any:
        kind = source.kinds[0] if len(source.kinds) == 1 else source.read().kind
        parts = [*(("file", path) for path in source.paths), *source.companions.items()]
        with ExitStack() as opened:
            files = [(role, (path.as_posix(), opened.enter_context(path.open("rb")))) for role, path in parts]
            form = {"kind": kind, "options": json.dumps(source.options)}
            return self._call("POST", "datasets", data=form, files=files).json()

    def _upload_and_tell(self, name: str, source: FileInput) -> str:
        dataset = self.upload(source)
        show_notes((Note(**note) for note in dataset["notes"]), name)
        return dataset["id"]

    def run_job(self, algorithm: str, inputs: dict[str, Any], params: dict[str, Any]) -> Outcome:
        job = self._call("POST", "jobs", json={"algorithm": algorithm, "inputs": inputs, "params": params}).json()
        path = f"jobs/{job['id']}"
        try:
            with progress_bar(algorithm) as report:
                while job["state"] in ("queued", "running"):
                    job = self._call("GET", path, params={"wait": _POLL_SECONDS}).json()
                    if stage := job["stage"]:
                        report(Progress(stage["name"], stage["done"], stage["total"], job["progress"]))
        except KeyboardInterrupt:
            self._call("POST", f"{path}/cancel")
            raise
        if job["state"] != "succeeded":
            raise InputError(**job["error"] or {"code": "cancelled", "message": f"{job['id']} was cancelled."})
        outputs = {name: self._download(dataset_id) for name, dataset_id in job["outputs"].items()}
        return Outcome(outputs, Provenance(**self._call("GET", f"{path}/provenance").json()))

    def _download(self, dataset_id: str) -> Kind:
        with scratch_file() as file:
            file.write(self._call("GET", f"datasets/{dataset_id}/content", params={"format": "gt"}).content)
            return unpack(file)

    def _call(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            response = self._http.request(method, f"{self._url.rstrip('/')}/v1/{path}", **arguments)
        except (httpx.TransportError, httpx.InvalidURL) as fault:
            raise InputError("server_unreachable", f"The service at {self._url} cannot be reached: {fault}") from None
        if response.headers.get("content-type") == "application/problem+json":
            raise InputError(response.json()["code"], response.json()["detail"])
        if not response.is_success:
            raise InputError("server_unreachable", f"{self._url} answered {response.status_code}. Is it genetempo?")
        return response
