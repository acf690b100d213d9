"""The files named on a command line, with what was said about reading them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from genetempo.cli.output import show_notes
from genetempo.core.algorithm import Port
from genetempo.core.errors import InputError
from genetempo.core.formats.file_input import FileInput, for_port
from genetempo.core.formats.options import ReadOptions
from genetempo.core.kinds import Kind, items_of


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
    return {name: for_port(port, given[name]) for name, port in used.items()}


def paths_of(files: Mapping[str, Any]) -> list[Path]:
    return [path for value in files.values() for source in items_of(value) for _, path in source.parts]


def read_aloud(source: FileInput) -> Kind:
    show_notes((data := source.read()).notes, source.name)
    return data
