"""A job or a study as one zip: an RO-Crate 1.2 with its data, parameters, versions, checksums, methods and report."""

import io
import json
import os
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import IO, Any
from urllib.parse import quote

from pydantic import BaseModel

from genetempo.core.fingerprint import digest_of_json
from genetempo.core.formats import write
from genetempo.core.kinds import items_of
from genetempo.core.kinds.archive import scratch_file, sha256, unpack
from genetempo.reports.dossier import Dossier, Entry, Opener
from genetempo.reports.files import readable_files, safe_name, step_folder
from genetempo.reports.methods import methods_paragraphs, references

METADATA, JOBS = "ro-crate-metadata.json", "jobs.json"
_STANDARD = "https://w3id.org/ro/crate/1.2"
_MEDIA_TYPES = {
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
    ".txt": "text/plain",
    ".html": "text/html",
}


class Jobs(BaseModel):
    """What `genetempo rerun` goes by."""

    jobs: list[Entry]
    files: dict[str, str]
    """Where in the crate each data set is, by its digest."""


def write_crate(dossier: Dossier, open_file: Opener, target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _Crate(dossier, open_file, archive).write()


def _compacted(entity: dict[str, Any]) -> dict[str, Any]:
    """RO-Crate writes a list of one as its item."""
    return {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in entity.items()
        if value != []
    }


def _literal(value: Any) -> Any:
    """A list or an object would mean something else in JSON-LD, and a null nothing."""
    return value if isinstance(value, str | int | float) else json.dumps(value)


class _Crate:
    def __init__(self, dossier: Dossier, open_file: Opener, archive: zipfile.ZipFile) -> None:
        self._dossier, self._open, self._archive = dossier, open_file, archive
        self._files: dict[str, dict[str, Any]] = {}
        self._paths: dict[str, str] = {}
        self._context: dict[str, dict[str, Any]] = {}

    def write(self) -> None:
        dossier, named = self._dossier, [(entry.name, entry.provenance) for entry in self._dossier.entries]
        actions = [self._add_job(number, entry) for number, entry in enumerate(dossier.entries, 1)]
        methods, cited = methods_paragraphs(named), references(run for _, run in named)
        jobs = Jobs(jobs=dossier.entries, files=self._paths).model_dump_json(indent=2)
        self._add_text("methods.txt", "\n\n".join([*methods, *cited]) + "\n", "The methods, with their citations.")
        self._add_text(JOBS, jobs, "The requests that genetempo rerun repeats.")
        self._add_text("report.html", dossier.report(self._open), "The results as figures and tables.")
        # They are mentioned, not cited: `citation` is only for papers whose id is a URL.
        papers = [self._describe(f"#paper-{n}", "ScholarlyArticle", name=text) for n, text in enumerate(cited, 1)]
        root = {
            "@id": "./",
            "@type": "Dataset",
            "name": dossier.title or f"genetempo {dossier.entries[0].provenance.algorithm}",
            "description": " ".join([*dossier.problems, *methods]),
            "datePublished": datetime.now(UTC).isoformat(timespec="seconds"),
            "license": self._describe(
                "#licence", "CreativeWork", name="None stated", description="Ask the data's owner."
            ),
            "hasPart": [{"@id": file["@id"]} for file in self._files.values()],
            "mentions": [*actions, *papers],
        } | ({"identifier": dossier.identifier} if dossier.identifier else {})
        itself: dict[str, Any] = {
            "@id": METADATA,
            "@type": "CreativeWork",
            "conformsTo": {"@id": _STANDARD},
            "about": {"@id": "./"},
        }
        graph = list(map(_compacted, [itself, root, *self._files.values(), *self._context.values()]))
        self._archive.writestr(METADATA, json.dumps({"@context": f"{_STANDARD}/context", "@graph": graph}, indent=2))

    def _add_job(self, number: int, entry: Entry) -> dict[str, str]:
        record, folder = entry.provenance, f"{number:02}-{step_folder(entry.name)}/" if entry.name else ""
        used = [
            self._add_input(f"{folder}inputs/{name}{f'-{place}' if isinstance(given, list) else ''}", digest)
            for name, given in record.inputs.items()
            for place, digest in enumerate(items_of(given), 1)
        ]
        used += [
            self._describe(f"#job-{number}-{name}", "PropertyValue", name=name, value=_literal(value))
            for name, value in record.params.items()
        ]
        made = []
        for name, digest in record.outputs.items():
            with self._open(digest) as file:
                made.append(self._add_file(path := f"{folder}outputs/{name}.gt", file, f"The output {name}, whole."))
                data = unpack(file)
            self._paths.setdefault(digest, path)
            for path, table in readable_files(f"{folder}outputs/{name}", data).items():
                with scratch_file() as file:
                    write(table, file, "tsv")
                    made.append(self._add_file(path, file, f"A table of the output {name}."))
        made.append(self._add_text(f"{folder}provenance.json", record.model_dump_json(indent=2), "How the job ran."))
        own = self._add_software(record.versions)
        name = f"{entry.name or 'Job'}: {record.algorithm}, version {record.algorithm_version}"
        facts = {"name": name, "endTime": record.timings.finished_at.isoformat(timespec="seconds")}
        return self._describe(f"#job-{number}", "CreateAction", instrument=own, object=used, result=made, **facts)

    def _add_software(self, versions: dict[str, str]) -> dict[str, str]:
        """Steps that ran with other libraries get an entity of their own."""
        libraries = [f"{name} {version}" for name, version in versions.items() if name != "genetempo"]
        facts = {"name": "genetempo", "version": versions["genetempo"], "softwareRequirements": libraries}
        return self._describe(f"#genetempo-{digest_of_json(versions)[:8]}", "SoftwareApplication", **facts)

    def _add_input(self, stem: str, digest: str) -> dict[str, str]:
        if digest not in self._dossier.kinds:
            return self._describe(f"#{digest}", "CreativeWork", name="An input that has been deleted", sha256=digest)
        if digest not in self._paths:
            with self._open(digest) as file:
                self._add_file(self._paths.setdefault(digest, f"{stem}.gt"), file, "An input, as it was read.")
            sources = []
            for place, (original, name) in enumerate(self._dossier.originals.get(digest, {}).items(), 1):
                path = f"{stem}/{place}-{safe_name(PureWindowsPath(name).name)}"
                with self._open(original) as file:
                    sources.append(self._add_file(path, file, "A file as it was uploaded."))
            if sources:
                self._files[f"{stem}.gt"]["isBasedOn"] = sources
        return {"@id": self._files[self._paths[digest]]["@id"]}

    def _add_text(self, path: str, text: str, description: str) -> dict[str, str]:
        return self._add_file(path, io.BytesIO(text.encode()), description)

    def _add_file(self, path: str, file: IO[bytes], description: str) -> dict[str, str]:
        size, checksum = file.seek(0, os.SEEK_END), sha256(file)
        with self._archive.open(path, "w", force_zip64=size > 1 << 30) as entry:
            shutil.copyfileobj(file, entry, 1 << 20)
        form = _MEDIA_TYPES.get(Path(path).suffix, "application/octet-stream")
        facts = {"name": path.rpartition("/")[2], "contentSize": str(size), "encodingFormat": form, "sha256": checksum}
        self._files[path] = {"@id": quote(path), "@type": "File"} | facts | {"description": description}
        return {"@id": quote(path)}

    def _describe(self, entity: str, type_name: str, **facts: Any) -> dict[str, str]:
        self._context[entity] = {"@id": entity, "@type": type_name} | facts
        return {"@id": entity}
