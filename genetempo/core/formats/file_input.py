"""Files that are yet to be read, with what was said about reading them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from genetempo.core.algorithm import Port
from genetempo.core.formats.reader import read
from genetempo.core.kinds import Kind


@dataclass(frozen=True)
class FileInput:
    paths: list[Path]
    kinds: list[str]
    companions: dict[str, Path] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.paths[0].name

    @property
    def parts(self) -> list[tuple[Any, Path]]:
        """Every file, with its role."""
        return [*(("file", path) for path in self.paths), *self.companions.items()]

    def read(self) -> Kind:
        return read(self.paths, self.kinds, **self.companions, **self.options)  # type: ignore[arg-type]


def for_port(port: Port, given: Sequence[FileInput]) -> FileInput | list[FileInput]:
    """To be read as the port's kinds. Where it takes one data set, several files hold a sample each."""
    sources = [replace(source, kinds=[kind.kind for kind in port.kinds]) for source in given]
    return sources if port.many else replace(sources[0], paths=[path for one in sources for path in one.paths])
