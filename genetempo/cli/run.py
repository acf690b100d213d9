"""`genetempo run ALGORITHM`: flags from the algorithm's declaration, files in, a folder out."""

import inspect
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from genetempo.cli import flags
from genetempo.cli.output import Outcome, prepare_folder, progress_bar, save, show_notes
from genetempo.cli.sources import FileInput, file_inputs, read_inputs
from genetempo.core.algorithm import Algorithm, Port
from genetempo.core.kinds import items_of
from genetempo.reports.crate import write_crate
from genetempo.reports.dossier import dossier_of

_COMMON = {
    "out": (Path, typer.Option(help="The folder for the outputs, report.html and provenance.json.")),
    "samples": (flags.SamplesByInput, None),
    "option": (flags.OptionsByInput, None),
    "server": (flags.Server, None),
    "crate": (flags.Crate, False),
}


def command_for(algorithm: Algorithm) -> Any:
    def command(
        out: Path, samples: list[str] | None, option: list[str] | None, server: str | None, crate: bool, **given: Any
    ) -> None:
        paths = {port.name: [FileInput([path], []) for path in given.pop(port.name) or []] for port in algorithm.inputs}
        params = {
            name: parameter_value(algorithm.params.model_fields[name], items_of(value))
            for name, value in given.items()
            if value is not None
        }
        _run(algorithm, file_inputs(algorithm.inputs, paths, samples or [], option or []), params, out, server, crate)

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


def parameter_value(field: FieldInfo, given: list[Any]) -> Any:
    """From each time that its flag was given. Numbers of a list may also be given with commas."""
    if (hint := _plain(field.annotation)) in (list[int], list[float]):
        return [number for text in given for number in text.split(",")]
    return given if get_origin(hint) is list else given[-1]


def _run(
    algorithm: Algorithm, files: dict[str, Any], params: dict[str, Any], out: Path, server: str | None, crate: bool
) -> None:
    prepare_folder(
        out, algorithm, [path for value in files.values() for source in items_of(value) for _, path in source.parts]
    )
    packed = out / "crate.zip"
    if server is None:
        inputs = read_inputs(files)
        with progress_bar(algorithm.name) as report:
            result = algorithm.run(inputs, params, report=report)
        outcome = Outcome(result.outputs, result.provenance, inputs)
        if crate:
            write_crate(*dossier_of({"": (result, params)}), packed)
    else:
        from genetempo.cli.client import Client

        with Client.to(server) as client:
            outcome = client.run_job(algorithm.name, client.upload_all(files), params, packed if crate else None)
    show_notes(outcome.provenance.notes)
    print(*save(outcome, out), *([packed] if crate else []), sep="\n")
