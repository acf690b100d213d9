"""A folder of finished steps, so that a pipeline that is run again does only what is new."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from genetempo.core.algorithm import Algorithm
from genetempo.core.fingerprint import fingerprint
from genetempo.core.kinds import each_input
from genetempo.core.kinds.archive import digest, pack, unpack
from genetempo.core.result import Provenance, Result

_RECORD = "provenance.json"


class FinishedSteps:
    """Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._used: set[str] = set()

    def get_or_run(
        self, algorithm: Algorithm, inputs: Mapping[str, Any], params: Mapping[str, Any], run: Callable[[], Result]
    ) -> tuple[Result, bool]:
        """The result, and whether it had finished before."""
        if self._folder is None:
            return run(), False
        requested = algorithm.parse(params).model_dump(mode="json")
        self._used.add(key := fingerprint(algorithm, requested, each_input(inputs, digest)))
        with suppress(OSError, ValueError, BadZipFile):  # never written, or cut short
            return _load(self._folder / key, algorithm, inputs, requested), True
        _save(self._folder / key, result := run())
        return result, False

    def drop_unused(self) -> None:
        for path in self._folder.glob("*") if self._folder else ():
            if re.fullmatch(r"[0-9a-f]{64}", path.name) and path.name not in self._used:
                shutil.rmtree(path)


def _save(folder: Path, result: Result) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in result.outputs.items():
        with (folder / f"{name}.gt").open("wb") as file:
            pack(data, file)
    (folder / _RECORD).write_text(result.provenance.model_dump_json(), encoding="utf-8")  # last: it marks the step done


def _load(folder: Path, algorithm: Algorithm, inputs: Mapping[str, Any], requested: dict[str, Any]) -> Result:
    record, outputs = Provenance.model_validate_json((folder / _RECORD).read_bytes()), {}
    for name in record.outputs:
        with (folder / f"{name}.gt").open("rb") as file:
            outputs[name] = unpack(file)
    return Result(algorithm, inputs, requested, record.params, outputs, record.notes, record.timings)
