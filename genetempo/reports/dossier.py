"""Finished work, by the digests of its data: what a report or a crate is made from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from pydantic import BaseModel

from genetempo.core.kinds import Expression, Kind, Reading, each_input, items_of
from genetempo.core.kinds.archive import pack, scratch_file, unpack
from genetempo.core.result import Provenance, Result
from genetempo.reports.report import report_html
from genetempo.reports.section import Section

if TYPE_CHECKING:
    from genetempo.core.pipelines.study import Study

Opener = Callable[[str], IO[bytes]]
"""Opens the file that has a digest."""


class Entry(BaseModel):
    """One job."""

    name: str = ""
    requested: dict[str, Any]
    """Its parameters as they were given. The provenance has what was chosen for those left open."""
    provenance: Provenance


class Dossier(BaseModel):
    title: str | None = None
    identifier: str | None = None
    entries: list[Entry]
    problems: list[str] = []
    kinds: dict[str, str]
    """By digest, the kind of each data set that is still there."""
    originals: dict[str, dict[str, str]] = {}
    """By an upload's digest, the name of each file that it was read from, by the file's digest."""
    readings: dict[str, Reading] = {}
    """By an upload's digest, how it was read. Its stored form leaves that out."""

    def report(self, open_file: Opener) -> str:
        return report_html(
            self._sections(open_file), title=self.title, problems=self.problems, n_sections=len(self.entries)
        )

    def _sections(self, open_file: Opener) -> Iterator[Section]:
        def load(digest: str) -> Kind:
            with open_file(digest) as file:
                return replace(unpack(file), reading=self.readings.get(digest))

        for entry in self.entries:
            drawn = {
                name: given
                for name, given in entry.provenance.inputs.items()
                if all(
                    self.kinds.get(digest) == Expression.kind or digest in self.readings for digest in items_of(given)
                )
            }
            yield Section(
                entry.provenance, each_input(drawn, load), each_input(entry.provenance.outputs, load), entry.name
            )


def dossier_of(done: "Result | Study") -> tuple[Dossier, Opener]:
    """For results in memory."""
    results = {"": done} if isinstance(done, Result) else done.results
    facts: dict[str, Any] = {} if isinstance(done, Result) else {"title": done.title, "problems": done.problems}
    held: dict[str, Kind] = {}
    for result in results.values():
        for digests, data in ((result.provenance.inputs, result.inputs), (result.provenance.outputs, result.outputs)):
            for name, given in digests.items():
                held = dict(zip(items_of(given), items_of(data[name]), strict=True)) | held

    def open_file(digest: str) -> IO[bytes]:
        pack(held[digest], file := scratch_file())
        file.seek(0)
        return file

    entries = [Entry(name=name, requested=one.requested, provenance=one.provenance) for name, one in results.items()]
    readings = {digest: data.reading for digest, data in held.items() if data.reading}
    kinds = {digest: data.kind for digest, data in held.items()}
    return Dossier(entries=entries, kinds=kinds, readings=readings, **facts), open_file
