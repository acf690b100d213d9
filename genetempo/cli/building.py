"""Commands whose flags come from a declaration: an algorithm's, or a pipeline's."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from genetempo.cli import flags
from genetempo.core.algorithm import Port

Flag = tuple[Any, Any]
"""A type and a default, as in a hand-written command's signature."""

COMMON: dict[str, Flag] = {
    "out": (Path, typer.Option(metavar="FOLDER", help="Where the tables and report.html go.")),
    "samples": (flags.SamplesByInput, None),
    "option": (flags.OptionsByInput, None),
    "server": (flags.Server, None),
    "crate": (flags.Crate, False),
}


def build(function: Callable[..., None], name: str, text: str, options: Mapping[str, Flag]) -> Any:
    # Typer reads a signature, so give it the one that a hand-written command would have.
    arguments = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint, default=option)
        for name, (hint, option) in options.items()
    ]
    vars(function)["__signature__"] = inspect.Signature(arguments)
    function.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, help=text, short_help=text.partition("\n")[0])(function)
    return typer.main.get_command(app)


def input_flag(port: Port) -> Flag:
    hint = f" Repeat it for each {'data set' if port.many else 'file, if each sample has its own'}."
    repeatable = port.many or port.accepted == ["expression"]
    text = (port.description or f"A file of kind {' or '.join(port.accepted)}.") + (hint if repeatable else "")
    flag = f"--{port.name.replace('_', '-')}"
    return list[Path] | None, typer.Option(None if port.optional else ..., flag, metavar="FILE", help=text)


def parameter_flag(field: FieldInfo) -> Flag:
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


def _plain(hint: Any) -> Any:
    """A parameter's type without its constraints and its None, which the algorithm's own model checks."""
    origin, parts = get_origin(hint), [part for part in get_args(hint) if part is not NoneType]
    if origin is Annotated or origin in (Union, UnionType):
        return _plain(parts[0]) if origin is Annotated or len(parts) == 1 else str
    return list[_plain(parts[0])] if origin is list else hint  # type: ignore[misc]
