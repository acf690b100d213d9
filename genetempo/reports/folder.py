"""A job or a study as a folder of tables with a report. Only what an earlier run of the same wrote is ever replaced."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count, product
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from unicodedata import normalize

from pydantic import BaseModel, ValidationError

from genetempo.core.algorithm import Algorithm
from genetempo.core.errors import InputError
from genetempo.core.formats import write
from genetempo.core.kinds import Kind
from genetempo.core.result import Provenance, Result
from genetempo.reports.files import readable_files, step_folder
from genetempo.reports.report import report_of
from genetempo.reports.section import Section

if TYPE_CHECKING:
    from genetempo.core.pipelines.study import Study

REPORT, CRATE = "report.html", "crate.zip"
_PROVENANCE, _INDEX = "provenance.json", "study.json"
_SUFFIXES = (".tsv", ".samples.tsv", ".gt")
Record = TypeVar("Record", bound=BaseModel)


class Reason(BaseModel):
    code: str
    message: str


class Listed(BaseModel):
    name: str
    state: str
    error: Reason | None
    folder: str | None = None


class Index(BaseModel):
    title: str
    runs: list[Listed]


def save(done: "Result | Study", folder: str | os.PathLike[str], *, crate: bool = False) -> list[Path]:
    """Write a result or a study as the command does: tables, provenance, `report.html`, and with `crate` an RO-Crate.

    Returns the paths written. A folder that holds another analysis, or other files of the same names, is refused.
    """
    folder = Path(folder)
    if isinstance(done, Result):
        claim_for_job(folder, done.algorithm)
        written = write_job(Section.of(done), folder)
    else:
        claim_for_study(folder, done.title, {run.step for run in done.runs if run.step})
        sections = {name: Section.of(result) for name, result in done.items()}
        written = write_study(
            Index(title=done.title, runs=[Listed(**run.record()) for run in done.runs]), sections, folder
        )
        if not done.results:
            return written
    (folder / REPORT).write_text(report_of(done), encoding="utf-8")
    if crate:
        from genetempo.reports.crate import write_crate
        from genetempo.reports.dossier import dossier_of

        write_crate(*dossier_of(done), folder / CRATE)
    return [*written, folder / REPORT, *[folder / CRATE] * crate]


def claim_for_job(folder: Path, algorithm: Algorithm, inputs: Iterable[Path] = ()) -> None:
    """Make the folder, before the work. Refuse one where saving would destroy what this analysis did not write."""
    outputs = [port.name for port in algorithm.outputs]
    targets = {(folder / name).resolve() for name in _files_of(outputs)}
    if endangered := [path for path in inputs if path.resolve() in targets]:
        raise _in_use(f"An output would replace the input {endangered[0]}.")
    _claim(folder, algorithm.name)
    _require_free(folder, outputs)


def claim_for_study(folder: Path, title: str, steps: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    earlier = _step_folders(folder)
    coming = [folder / step_folder(name) for name in steps]
    if endangered := [path for path in inputs for own in earlier + coming if own.resolve() in path.resolve().parents]:
        raise _in_use(f"A step's results could replace the input {endangered[0]}.")
    _require_no_job(set(coming) - set(earlier))
    _claim(folder, _study_called(title))


def write_job(section: Section, folder: Path) -> list[Path]:
    """Write a job's tables, in place of all that an earlier run left."""
    _remove(folder, [REPORT, CRATE])
    return _write_tables(section, folder)


def write_study(index: Index, sections: Mapping[str, Section], folder: Path) -> list[Path]:
    """Write a folder for each of the `sections`, in place of an earlier run's, and the index that lists them."""
    names, earlier = _distinct_folders(sections), _step_folders(folder)
    places = {folder / names[run]: section for run, section in sections.items()}
    _require_no_job(places.keys() - earlier)  # the repeats were not known when the folder was claimed
    for place, section in places.items():
        _require_free(place, section.outputs)
    _remove(folder, [REPORT, CRATE])
    for place in earlier:
        _remove_tables(place)
        with suppress(OSError):  # it stops at the user's own files, or at the index
            os.removedirs(place)
    for run in index.runs:
        run.folder = names.get(run.name)
    _write(index, folder / _INDEX)  # first, so that the next run knows its own folders even if this one is cut short
    for place, section in places.items():
        _write_tables(section, place)
    return [*places, folder / _INDEX]


def _distinct_folders(runs: Iterable[str]) -> dict[str, str]:
    """Each run's folder. Some file systems tell neither `WT` from `wt`, nor two encodings of an accent apart."""
    folders, taken = {}, set[str]()
    for run in runs:
        name, numbers = (stem := step_folder(run)), count(2)
        while (key := normalize("NFC", name).casefold()) in taken:
            name = f"{stem}-{next(numbers)}"
        taken.add(key)
        folders[run] = name
    return folders


def _write_tables(section: Section, folder: Path) -> list[Path]:
    """Each output's flat table; beside it, what the table leaves out; and the provenance."""
    _remove_tables(folder)  # an earlier run may have had more outputs
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, Kind] = {}
    for name, data in section.outputs.items():
        files |= readable_files(name, data) | ({} if data.flat_is_whole else {f"{name}.gt": data})
    _write(section.provenance, folder / _PROVENANCE)  # first, as a study's index
    for name, data in files.items():
        write(data, folder / name)
    return [folder / name for name in (*files, _PROVENANCE)]


def _claim(folder: Path, analysis: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    job, study = _read(Provenance, folder / _PROVENANCE), _read(Index, folder / _INDEX)
    earlier = job.algorithm if job else _study_called(study.title) if study else None
    if earlier not in (None, analysis):
        raise _in_use(f"{folder} holds the results of {earlier}.")
    if earlier is None and (foreign := [name for name in (REPORT, CRATE) if (folder / name).exists()]):
        raise _in_use(f"{folder} holds a {foreign[0]} of something else.")


def _require_no_job(places: Iterable[Path]) -> None:
    if taken := [place for place in places if (place / _PROVENANCE).exists()]:
        raise _in_use(f"{min(taken)} holds the results of a single job.")


def _require_free(folder: Path, outputs: Iterable[str]) -> None:
    """Any file with the name of one of the `outputs` must be an earlier run's."""
    earlier = _read(Provenance, folder / _PROVENANCE)
    new = [name for name in outputs if not earlier or name not in earlier.outputs]
    if foreign := [name for name in _files_of(new) if (folder / name).exists()]:
        reason = f"{folder / foreign[0]} was not written by this analysis, which needs that name."
        raise _in_use(reason, "Move it, or choose another folder.")


def _files_of(outputs: Iterable[str]) -> list[str]:
    return list(map("".join, product(outputs, _SUFFIXES)))


def _remove_tables(folder: Path) -> None:
    if earlier := _read(Provenance, folder / _PROVENANCE):
        _remove(folder, [*_files_of(earlier.outputs), _PROVENANCE])


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / Path(name).name).unlink(missing_ok=True)


def _step_folders(folder: Path) -> list[Path]:
    """Those that the index lists. It may have been edited, and must not lead out of its folder."""
    runs = index.runs if (index := _read(Index, folder / _INDEX)) else []
    places = [Path(run.folder) for run in runs if run.folder]
    return [folder / place for place in places if place.parts and not place.anchor and ".." not in place.parts]


def _read(model: type[Record], path: Path) -> Record | None:
    try:
        return model.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise _in_use(f"{path} is not genetempo's.") from None


def _write(record: BaseModel, path: Path) -> None:
    path.write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _study_called(title: str) -> str:
    return f"the study {title!r}"


def _in_use(reason: str, remedy: str = "Choose another folder.") -> InputError:
    return InputError("folder_in_use", f"{reason} {remedy}")
