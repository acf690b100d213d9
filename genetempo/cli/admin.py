"""The operator's commands: keys, projects, reference data and backups. They go to the database, past any key."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from genetempo.cli import flags
from genetempo.cli.text import printable

if TYPE_CHECKING:
    from genetempo.services.service import Service

keys = typer.Typer(no_args_is_help=True, help="Create, list and revoke API keys.")
projects = typer.Typer(no_args_is_help=True, help="Show projects, and set their limits.")
references = typer.Typer(no_args_is_help=True, help="Publish reference data to every project.")

Limit = Annotated[int | None, typer.Option(min=0, max=2**62, help="0 gives the service's own limit.")]
Reference = Annotated[str, typer.Argument(metavar="NAME@VERSION")]


def _unchecked_service() -> "Service":
    from genetempo.services.service import Service
    from genetempo.services.settings import Settings

    return Service(Settings.load())


def _service() -> "Service":
    service = _unchecked_service()
    if service.database.is_sqlite:
        service.migrate()
    service.require_migrated()
    return service


def backup(file: Annotated[Path, typer.Argument(metavar="FILE.zip")]) -> None:
    """Write everything that the service stores to one file, even while it runs."""
    from genetempo.services.backups import back_up

    back_up(_unchecked_service(), file)


def restore(file: Annotated[Path, typer.Argument(metavar="FILE.zip")]) -> None:
    """Load a backup into an empty installation, embedded or cluster, that is not running."""
    from genetempo.services.backups import restore

    restore(_unchecked_service(), file)


@keys.command("create")
def create_key(
    project: Annotated[str, typer.Argument(help="A new name makes a new project.")],
    read_only: Annotated[bool, typer.Option("--read-only", help="The key can change nothing.")] = False,
    label: Annotated[str, typer.Option(help="Who or what the key is for.")] = "",
) -> None:
    """Print a new key. From the first key on, every request needs one."""
    from genetempo.services.keys import create

    row, key = create(_service(), project, writes=not read_only, label=printable(label))
    print(f"Created {row.id} for {project}. Keep the key: it cannot be shown again.", file=sys.stderr)
    print(key)


@keys.command("list")
def list_keys() -> None:
    """List the keys, without the keys themselves."""
    from genetempo.services.keys import all_keys

    _show(
        ["id", "project", "access", "created", "revoked", "label"],
        (
            (
                key.id,
                key.project,
                "read-write" if key.writes else "read-only",
                _day(key.created_at),
                _day(key.revoked_at),
                key.label,
            )
            for key in all_keys(_service())
        ),
    )


@keys.command("revoke")
def revoke_key(key_id: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a key. It is refused from the moment that this returns."""
    from genetempo.services.keys import revoke

    revoke(_service(), key_id)


@projects.command("list")
def list_projects() -> None:
    """List the projects, with their use and their limits."""
    from genetempo.services.projects import Limits, Usage, usage

    _show([*Usage._fields[:-1], *Limits._fields], ((*row[:-1], *row.limits) for row in usage(_service())))


@projects.command("limit")
def limit_project(
    project: str, max_queued_jobs: Limit = None, max_storage_bytes: Limit = None, max_requests_per_minute: Limit = None
) -> None:
    """Give a project limits of its own."""
    given = {name: value for name, value in locals().items() if name != "project" and value is not None}
    from genetempo.services.projects import set_limits

    set_limits(_service(), project, **given)


@references.command("publish")
def publish_reference(
    reference: Reference,
    files: flags.Files,
    kind: Annotated[str, typer.Option(help=flags.KINDS)],
    samples: flags.Samples = None,
    ontology: flags.Ontology = None,
    id_map: flags.IdMap = None,
    option: flags.Options = None,
) -> None:
    """Read a file and publish it. A version never changes."""
    from genetempo.cli.output import show_notes
    from genetempo.core.journal import Note
    from genetempo.services.references import check_name, publish
    from genetempo.worker.files import Arrival, Files, ReadFiles

    check_name(reference)
    source, service = flags.file_input(files, kind, samples, ontology, id_map, option), _service()
    arrivals: list[Any] = [Arrival(role=role, name=path.name, path=path) for role, path in source.parts]
    task = ReadFiles(kind=kind, files=arrivals, options=source.options, limits=service.settings.reading_limits)
    done = Files(service.blobs).read(task)
    show_notes(Note(**note) for note in done.upload["notes"])
    print(publish(service, reference, done.stored, done.upload).id)


@references.command("list")
def list_references() -> None:
    """List the reference data."""
    from genetempo.services.references import published

    rows = ((row.reference, row.id, row.kind, _day(row.created_at), row.name) for row in published(_service()))
    _show(["reference", "id", "kind", "published", "file"], rows)


@references.command("withdraw")
def withdraw_reference(reference: Reference) -> None:
    """Delete reference data that no unfinished job reads."""
    from genetempo.services.references import withdraw

    withdraw(_service(), reference)


def _day(moment: float | None) -> str:
    return "" if moment is None else f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"


def _show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, *rows):
        print(*(printable(str(cell)) for cell in row), sep="\t")
