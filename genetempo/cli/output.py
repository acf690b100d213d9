"""What a run shows on the terminal, and what it leaves in its folder."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from genetempo.cli.text import printable
from genetempo.core.algorithm import Algorithm
from genetempo.core.errors import InputError
from genetempo.core.formats import write
from genetempo.core.journal import Note
from genetempo.core.kinds import Kind
from genetempo.core.result import Provenance
from genetempo.core.sharded import Progress
from genetempo.reports import Section, report_html
from genetempo.reports.dossier import readable_files

_SUFFIXES = (".tsv", ".samples.tsv", ".gt")


class Outcome(NamedTuple):
    outputs: dict[str, Kind]
    provenance: Provenance
    inputs: Mapping[str, Kind | list[Kind]] = {}
    report: str | None = None
    """The service's, if the job ran on one. Otherwise it is drawn here."""


def prepare_folder(folder: Path, algorithm: Algorithm, inputs: Iterable[Path] = ()) -> None:
    """Make the folder, before the work. Refuse one where saving would destroy an input or mix two analyses."""
    folder.mkdir(parents=True, exist_ok=True)
    targets = {(folder / f"{port.name}{suffix}").resolve() for port in algorithm.outputs for suffix in _SUFFIXES}
    if endangered := [path for path in inputs if path.resolve() in targets]:
        raise InputError("folder_in_use", f"An output would replace the input {endangered[0]}. Choose another --out.")
    if (earlier := _earlier_run(folder)) and earlier.algorithm != algorithm.name:
        raise InputError("folder_in_use", f"{folder} holds the results of {earlier.algorithm}. Choose another --out.")


def _earlier_run(folder: Path) -> Provenance | None:
    if not (path := folder / "provenance.json").exists():
        return None
    try:
        return Provenance.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError("folder_in_use", f"{path} is not genetempo's. Choose another --out.") from None


def save(outcome: Outcome, folder: Path) -> list[Path]:
    """Write the tables and the report."""
    written = save_tables(outcome, folder)
    report = outcome.report or report_html([Section(outcome.provenance, outcome.inputs, outcome.outputs)])
    (folder / "report.html").write_text(report, encoding="utf-8")
    return [*written, folder / "report.html"]


def save_tables(outcome: Outcome, folder: Path) -> list[Path]:
    """Write each output's flat table; beside it, what the table leaves out; and the provenance."""
    _remove_outputs(folder)  # this run replaces an earlier one, and may have fewer outputs
    files: dict[str, Kind] = {}
    for name, data in outcome.outputs.items():
        files |= readable_files(name, data) | ({} if data.flat_is_whole else {f"{name}.gt": data})
    for name, data in files.items():
        write(data, folder / name)
    (folder / "provenance.json").write_text(outcome.provenance.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return [folder / name for name in (*files, "provenance.json")]


def clear(folder: Path) -> None:
    """Remove what `save_tables` wrote, and the folder if that was all."""
    _remove_outputs(folder)
    (folder / "provenance.json").unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _remove_outputs(folder: Path) -> None:
    if earlier := _earlier_run(folder):
        for name, suffix in product(earlier.outputs, _SUFFIXES):
            (folder / Path(name + suffix).name).unlink(missing_ok=True)


def show_notes(notes: Iterable[Note], about: str = "note") -> None:
    for note in notes:
        print(f"{about}: {printable(note.message)}", file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[Progress], None]]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
    )
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"{title}: preparing", total=1)
        yield lambda at: bar.update(
            task, completed=at.fraction, description=printable(f"{title}: {at.stage} {at.done}/{at.total}")
        )
