"""What a run shows on the terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from genetempo.cli.text import printable
from genetempo.core.journal import Note
from genetempo.core.sharded import Progress


def say(message: str, about: str = "note") -> None:
    print(printable(f"{about}: {message}"), file=sys.stderr)


def show_notes(notes: Iterable[Note], about: str = "note") -> None:
    for note in notes:
        say(note.message, about)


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
