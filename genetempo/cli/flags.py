"""Flags that several commands share. Nothing heavy is imported, so that `--help` answers at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from genetempo.core.formats.file_input import FileInput

KINDS = "expression, gene_sets, modules, network, ontology, ..."
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Several, for formats with a file per sample.")]
Samples = Annotated[Path | None, typer.Option(help="A sample sheet.")]
Ontology = Annotated[Path | None, typer.Option(help="An ontology to propagate gene sets along.")]
IdMap = Annotated[Path | None, typer.Option(help="A table that renames ids.")]
Options = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A reading option.")]

SamplesByInput = Annotated[list[str] | None, typer.Option(metavar="[INPUT=]SHEET", help="A sample sheet.")]
OptionsByInput = Annotated[list[str] | None, typer.Option(metavar="[INPUT.]KEY=VALUE", help="A reading option.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="Run on this service, with GENETEMPO_API_KEY if set.")]
Crate = Annotated[bool, typer.Option("--crate", help="Also write crate.zip, from which genetempo rerun repeats it.")]


def file_input(
    files: list[Path],
    kind: str,
    samples: Path | None,
    ontology: Path | None,
    id_map: Path | None,
    options: list[str] | None,
) -> "FileInput":
    from genetempo.cli.sources import split_option
    from genetempo.core.formats.file_input import FileInput

    companions = {"samples": samples, "ontology": ontology, "id_map": id_map}
    given = {role: path for role, path in companions.items() if path is not None}
    return FileInput(files, [kind], given, dict(map(split_option, options or [])))
