"""The `genetempo` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import atexit
import gc
import json
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import genetempo
from genetempo.cli import admin, flags
from genetempo.cli.text import printable
from genetempo.core.catalogue import CATALOGUE, find
from genetempo.core.errors import InputError


class _Algorithms(TyperGroup):
    """A subcommand per algorithm, built when it is asked for."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(CATALOGUE)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        from genetempo.cli.run import command_for

        return command_for(find(cmd_name.replace("-", "_")))


class _Pipelines(TyperGroup):
    """A subcommand per preset, and one for any pipeline file."""

    def list_commands(self, ctx: Any) -> list[str]:
        from genetempo.core.pipelines.definition import PRESETS

        return list(PRESETS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        from genetempo.cli.pipeline import command_for

        return command_for(cmd_name)


class _Commands(TyperGroup):
    """Analysis comes before running the service. Typer would list every group last."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys(["demo", "inspect", "run", "pipeline", "rerun", *super().list_commands(ctx)]))


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(
    typer.Typer(cls=_Algorithms, no_args_is_help=True, subcommand_metavar="ALGORITHM [ARGS]..."),
    name="run",
    help="Run an algorithm on files, here or on a server.",
)
app.add_typer(
    typer.Typer(cls=_Pipelines, no_args_is_help=True, subcommand_metavar="PRESET|FILE [ARGS]..."),
    name="pipeline",
    help="Run a whole study, from a preset or a pipeline file.",
)
for _name in ("keys", "projects", "references"):
    app.add_typer(getattr(admin, _name), name=_name)


def _show_version(asked: bool) -> None:
    if asked:
        print(genetempo.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Modules, networks and regulators from time-course gene expression."""


@app.command()
def demo(out: Annotated[Path, typer.Option(help="The folder for the tables.")] = Path("genetempo-demo")) -> None:
    """Find the yeast cell cycle's modules, through the service."""
    from genetempo.cli.demo import run_demo

    run_demo(out)


@app.command()
def inspect(
    files: flags.Files,
    kind: Annotated[str, typer.Option(help=flags.KINDS)] = "expression",
    samples: flags.Samples = None,
    ontology: flags.Ontology = None,
    id_map: flags.IdMap = None,
    option: flags.Options = None,
    out: Annotated[Path | None, typer.Option(help="Also write the data as read; the suffix sets the format.")] = None,
) -> None:
    """Show how a file is understood, as JSON."""
    source = flags.file_input(files, kind, samples, ontology, id_map, option)
    data = source.read()
    if out is not None:
        if out.resolve() in {path.resolve() for _, path in source.parts}:
            raise InputError("file_in_use", f"Writing {out} would replace an input. Choose another --out.")
        genetempo.write(data, out)
    print(json.dumps(data.report, indent=2))


@app.command()
def rerun(crate: Annotated[Path, typer.Argument(metavar="CRATE.zip")]) -> None:
    """Repeat the job or study of a crate, and check its digests. Exits 1 if an output differs."""
    from genetempo.cli.rerun import rerun

    if not rerun(crate):
        raise typer.Exit(1)


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Any but a loopback address serves only those who have a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Start the REST service."""
    from genetempo.api.app import open_server
    from genetempo.services import logs
    from genetempo.services.settings import Settings

    settings = Settings.load()
    logs.start(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn raises it again once requests have ended
    with open_server(settings, host, port) as server:
        print(f"Serving on {server.url} (API docs at {server.url}/docs)", flush=True)
        logs.log.info("Serving on %s", server.url)
        if server.running.access.admits_nobody():
            logs.log.warning("Every request needs an API key, and there is none. Run: genetempo keys create PROJECT")
        server.serve_until_stopped()


@app.command()
def worker() -> None:
    """Start a Celery worker for cluster mode."""
    from genetempo.services import logs
    from genetempo.services.settings import Settings
    from genetempo.worker.cluster import run_worker

    settings = Settings.load()
    logs.start(settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # until Celery listens for it
    run_worker(settings)


@app.command()
def migrate(
    moved: Annotated[
        bool, typer.Option("--moved", help="This database replaces the one that it is a copy of, as the store's owner.")
    ] = False,
) -> None:
    """Set up or upgrade the database and the blob store."""
    from genetempo.services.service import Service
    from genetempo.services.settings import Settings

    Service(Settings.load()).migrate(moved=moved)


@app.command()
def check() -> None:
    """Check the database, blob store and broker that a worker needs."""
    from genetempo.services.service import Service
    from genetempo.services.settings import Settings
    from genetempo.worker.cluster import Broker

    broker = Broker(Service(Settings.load()))
    broker.start()
    if not broker.is_ready():
        raise InputError("workers_unreachable", "The Redis of GENETEMPO_BROKER_URL does not answer.")


for _command in (admin.backup, admin.restore):
    app.command()(_command)


def main() -> None:
    gc.set_threshold(50_000)  # imports and long lists make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # nor is it worth looking for any on the way out
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # algorithms hold it to one, so its pool would only idle
    try:
        app(prog_name="genetempo")
    except InputError as error:
        _exit(error.message, 1 if error.code in ("internal_error", "crashed") else 2)
    except OSError as error:
        _exit(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)


def _exit(message: str, status: int) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
