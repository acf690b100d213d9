"""The files named on a command line, with what was said about reading them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from genetempo.cli.output import show_notes
from genetempo.core.algorithm import Port
from genetempo.core.errors import InputError
from genetempo.core.formats import read
from genetempo.core.formats.options import ReadOptions
from genetempo.core.kinds import Kind, items_of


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


def split_option(text: str) -> tuple[str, str]:
    """`KEY=VALUE`, where KEY may start with an input's name and a dot."""
    key, equals, value = text.partition("=")
    if not equals or key.rpartition(".")[2] not in ReadOptions.model_fields:
        message = f"--option takes KEY=VALUE, not {text!r}. The keys are: {', '.join(ReadOptions.model_fields)}."
        raise InputError("invalid_option", message)
    return key, value


def file_inputs(
    ports: Sequence[Port], given: Mapping[str, list[FileInput]], samples: list[str], options: list[str]
) -> dict[str, Any]:
    """Give each input its kinds, sheet and options. Those that name no input go to the expressions."""
    used = {port.name: port for port in ports if given.get(port.name)}
    expressions = [name for name, port in used.items() if port.accepted == ["expression"]]
    expressions = expressions or [name for name, port in used.items() if "expression" in port.accepted]

    def targets(name: str, flag: str) -> list[FileInput]:
        if (name and name not in used) or not (name or expressions):
            raise InputError(
                "invalid_option", f"{flag} must name one of the given inputs: {', '.join(used) or 'none'}."
            )
        return [source for target in ([name] if name else expressions) for source in given[target]]

    names = {port.name for port in ports}
    named = [text.partition("=")[::2] if text.partition("=")[0] in names else ("", text) for text in samples]
    for name, sheet in sorted(named):  # what names an input overrides what names none
        for target in targets(name, "--samples"):
            target.companions["samples"] = Path(sheet)
    for key, value in sorted(map(split_option, options), key=lambda option: "." in option[0]):
        name, _, key = key.rpartition(".")
        for target in targets(name, "--option"):
            target.options[key] = value
    inputs: dict[str, Any] = {}
    for name, port in used.items():
        sources = [replace(source, kinds=[kind.kind for kind in port.kinds]) for source in given[name]]
        inputs[name] = (
            sources if port.many else replace(sources[0], paths=[path for one in sources for path in one.paths])
        )
    return inputs


def paths_of(files: Mapping[str, Any]) -> list[Path]:
    return [path for value in files.values() for source in items_of(value) for _, path in source.parts]


def read_aloud(source: FileInput) -> Kind:
    show_notes((data := source.read()).notes, source.name)
    return data
