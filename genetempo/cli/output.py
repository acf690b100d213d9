"""What a run shows on the terminal, and what it leaves in its folder."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from genetempo.cli.text import printable
from genetempo.core.formats import write
from genetempo.core.journal import Note
from genetempo.core.kinds import Expression, Kind, SampleSheet
from genetempo.core.result import Provenance
from genetempo.core.sharded import Progress


class Outcome(NamedTuple):
    outputs: dict[str, Kind]
    provenance: Provenance


def save(outcome: Outcome, folder: Path) -> list[Path]:
    """Write each output's flat table; beside it, what the table leaves out; and the provenance."""
    files: dict[str, Kind] = {}
    for name, data in outcome.outputs.items():
        files[f"{name}.tsv"] = data
        if isinstance(data, Expression):
            files[f"{name}.samples.tsv"] = SampleSheet.of(data)
        if not data.flat_is_whole:
            files[f"{name}.gt"] = data
    for name, data in files.items():
        write(data, folder / name)
    (folder / "provenance.json").write_text(outcome.provenance.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return [folder / name for name in (*files, "provenance.json")]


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

    columns = progress.SpinnerColumn(), "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
    with progress.Progress(*columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"{title}: preparing", total=1)
        yield lambda at: bar.update(
            task, completed=at.fraction, description=f"{title}: {at.stage} {at.done}/{at.total}"
        )
