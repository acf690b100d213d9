"""`genetempo run ALGORITHM`: flags from the algorithm's declaration, files in, a folder out."""

import inspect
import os
from dataclasses import replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from genetempo.cli.output import Outcome, prepare_folder, progress_bar, save, show_notes
from genetempo.cli.sources import FileInput, split_option
from genetempo.core.algorithm import Algorithm, Port
from genetempo.core.errors import InputError
from genetempo.core.kinds import each_input, items_of

_COMMON = {
    "out": (Path, typer.Option(help="The folder for the outputs and provenance.json.")),
    "samples": (list[str] | None, typer.Option(None, metavar="[INPUT=]SHEET", help="A sample sheet.")),
    "option": (list[str] | None, typer.Option(None, metavar="[INPUT.]KEY=VALUE", help="A reading option.")),
    "server": (
        str | None,
        typer.Option(None, metavar="URL", help="Run on this service, with GENETEMPO_API_KEY if set."),
    ),
}


def command_for(algorithm: Algorithm) -> Any:
    def command(
        out: Path, samples: list[str] | None, option: list[str] | None, server: str | None, **flags: Any
    ) -> None:
        paths = {port.name: flags.pop(port.name) for port in algorithm.inputs}
        params = {
            name: _split(algorithm.params.model_fields[name], value)
            for name, value in flags.items()
            if value is not None
        }
        _run(algorithm, _file_inputs(algorithm, paths, samples or [], option or []), params, out, server)

    options = {port.name: _input_option(port) for port in algorithm.inputs} | _COMMON
    options |= {name: _param_option(field) for name, field in algorithm.params.model_fields.items()}
    # Typer reads a signature, so give it the one that a hand-written command would have.
    arguments = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=option)
        for name, (hint, option) in options.items()
    ]
    vars(command)["__signature__"] = inspect.Signature(arguments)
    command.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    outputs = ", ".join(port.name for port in algorithm.outputs)
    app.command(algorithm.name, help=f"{algorithm.doc}\n\nOutputs: {outputs}.")(command)
    return typer.main.get_command(app)


def _input_option(port: Port) -> tuple[Any, Any]:
    hint = f" Repeat it for each {'data set' if port.many else 'file, if each sample has its own'}."
    repeatable = port.many or port.accepted == ["expression"]
    text = (port.description or f"A file of kind {' or '.join(port.accepted)}.") + (hint if repeatable else "")
    return list[Path] | None, typer.Option(None if port.optional else ..., metavar="FILE", help=text)


def _plain(hint: Any) -> Any:
    """A parameter's type without its constraints and its None, which the algorithm's own model checks."""
    origin, parts = get_origin(hint), [part for part in get_args(hint) if part is not NoneType]
    if origin is Annotated or origin in (Union, UnionType):
        return _plain(parts[0]) if origin is Annotated or len(parts) == 1 else str
    return list[_plain(parts[0])] if origin is list else hint  # type: ignore[misc]


def _param_option(field: FieldInfo) -> tuple[Any, Any]:
    hint, text = _plain(field.annotation), field.description or ""
    default = ... if field.is_required() else field.get_default(call_default_factory=True)
    if get_origin(hint) is list:
        numbers = get_args(hint)[0] in (int, float)
        shown = None if default is ... or not default else ",".join(map(str, default))
        return list[str] | None, typer.Option(
            ... if default is ... else None,
            metavar="N,N,..." if numbers else "TEXT",
            help=text if numbers else f"{text} Repeat it for more.",
            show_default=shown or False,
        )
    return hint if get_origin(hint) is Literal else hint | None, typer.Option(default, help=text)


def _split(field: FieldInfo, value: Any) -> Any:
    """Numbers of a list may be given by repeating the flag, or with commas."""
    if _plain(field.annotation) in (list[int], list[float]):
        return [number for text in value for number in text.split(",")]
    return value


def _file_inputs(
    algorithm: Algorithm, paths: dict[str, list[Path] | None], samples: list[str], options: list[str]
) -> dict[str, Any]:
    """Give each input its sheet and options: those that name it, and if it is an expression, those that name none."""
    ports = {port.name: port for port in algorithm.inputs if paths[port.name]}
    inputs = {name: FileInput([], [kind.kind for kind in port.kinds]) for name, port in ports.items()}
    expressions = [name for name, port in ports.items() if port.accepted == ["expression"]]
    expressions = expressions or [name for name, port in ports.items() if "expression" in port.accepted]

    def targets(name: str, flag: str) -> list[FileInput]:
        if (name and name not in inputs) or not (name or expressions):
            raise InputError(
                "invalid_option", f"{flag} must name one of the given inputs: {', '.join(inputs) or 'none'}."
            )
        return [inputs[target] for target in ([name] if name else expressions)]

    named = [text.partition("=")[::2] if text.partition("=")[0] in paths else ("", text) for text in samples]
    for name, sheet in sorted(named):  # what names an input overrides what names none
        for target in targets(name, "--samples"):
            target.companions["samples"] = Path(sheet)
    for key, value in sorted(map(split_option, options), key=lambda option: "." in option[0]):
        name, _, key = key.rpartition(".")
        for target in targets(name, "--option"):
            target.options[key] = value
    return {
        name: [replace(base, paths=[path]) for path in paths[name] or []]
        if ports[name].many
        else replace(base, paths=paths[name] or [])
        for name, base in inputs.items()
    }


def _run(algorithm: Algorithm, files: dict[str, Any], params: dict[str, Any], out: Path, server: str | None) -> None:
    given = [source for value in files.values() for source in items_of(value)]
    prepare_folder(out, algorithm, [path for source in given for path in (*source.paths, *source.companions.values())])
    if server is None:
        inputs = each_input(files, FileInput.read)
        for name, value in inputs.items():
            for data in items_of(value):
                show_notes(data.notes, name)
        with progress_bar(algorithm.name) as report:
            result = algorithm.run(inputs, params, report=report)
        outcome = Outcome(result.outputs, result.provenance)
    else:
        from genetempo.cli.client import Client

        with Client(server, os.environ.get("GENETEMPO_API_KEY")) as client:
            outcome = client.run(algorithm.name, files, params)
    show_notes(outcome.provenance.notes)
    for path in save(outcome, out):
        print(path)
