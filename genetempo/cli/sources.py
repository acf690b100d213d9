"""The files named on a command line, with what was said about reading them."""

from dataclasses import dataclass, field
from pathlib import Path

from genetempo.core.errors import InputError
from genetempo.core.formats import read
from genetempo.core.formats.options import ReadOptions
from genetempo.core.kinds import Kind


@dataclass(frozen=True)
class FileInput:
    paths: list[Path]
    kinds: list[str]
    companions: dict[str, Path] = field(default_factory=dict)
    options: dict[str, str] = field(default_factory=dict)

    def read(self) -> Kind:
        return read(self.paths, self.kinds, **self.companions, **self.options)  # type: ignore[arg-type]


def split_option(text: str) -> tuple[str, str]:
    """`KEY=VALUE`, where KEY may start with an input's name and a dot."""
    key, equals, value = text.partition("=")
    if not equals or key.rpartition(".")[2] not in ReadOptions.model_fields:
        message = f"--option takes KEY=VALUE, not {text!r}. The keys are: {', '.join(ReadOptions.model_fields)}."
        raise InputError("invalid_option", message)
    return key, value
