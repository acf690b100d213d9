"""The `genetempo` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import json
import logging
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import genetempo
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


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(
    typer.Typer(cls=_Algorithms, no_args_is_help=True),
    name="run",
    help="Run an algorithm on files, here or on a server.",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(genetempo.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Temporal modules from time-course gene expression."""


@app.command()
def demo(out: Annotated[Path, typer.Option(help="The folder for the tables.")] = Path("genetempo-demo")) -> None:
    """Find the yeast cell cycle's modules, through the service."""
    from genetempo.cli.demo import run_demo

    run_demo(out)


@app.command()
def inspect(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Several, for formats with a file per sample.")
    ],
    kind: Annotated[str, typer.Option(help="expression, gene_sets, modules, network, ontology, ...")] = "expression",
    samples: Annotated[Path | None, typer.Option(help="A sample sheet.")] = None,
    ontology: Annotated[Path | None, typer.Option(help="An ontology to propagate gene sets along.")] = None,
    id_map: Annotated[Path | None, typer.Option(help="A table that renames ids.")] = None,
    option: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A reading option.")] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the data as read; the suffix sets the format.")] = None,
) -> None:
    """Show how a file is understood, as JSON."""
    from genetempo.cli.sources import FileInput, split_option

    companions = {"samples": samples, "ontology": ontology, "id_map": id_map}
    given = {role: path for role, path in companions.items() if path is not None}
    data = FileInput(files, [kind], given, dict(map(split_option, option or []))).read()
    if out is not None:
        if out.resolve() in {path.resolve() for path in (*files, *given.values())}:
            raise InputError("file_in_use", f"Writing {out} would replace an input. Choose another --out.")
        genetempo.write(data, out)
    print(json.dumps(data.report, indent=2))


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs GENETEMPO_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Start the REST service."""
    from genetempo.api.app import open_server
    from genetempo.services.settings import Settings

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn raises it again once requests have ended
    with open_server(Settings.load(), host, port) as server:
        print(f"Serving on {server.url} (API docs at {server.url}/docs)", file=sys.stderr, flush=True)
        server.serve_until_stopped()


@app.command()
def worker() -> None:
    """Start a Celery worker for cluster mode."""
    from genetempo.services.settings import Settings
    from genetempo.worker.cluster import run_worker

    run_worker(Settings.load())


@app.command()
def migrate() -> None:
    """Set up or upgrade the database and the blob store."""
    from genetempo.services.service import Service
    from genetempo.services.settings import Settings

    Service(Settings.load()).migrate()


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


def main() -> None:
    try:
        app(prog_name="genetempo")
    except InputError as error:
        _exit(error.message, 1 if error.code in ("internal_error", "crashed") else 2)
    except OSError as error:
        _exit(f"{error.filename}: {error.strerror}." if error.filename else str(error), 2)


def _exit(message: str, status: int) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
