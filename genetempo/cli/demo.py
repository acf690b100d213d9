"""`genetempo demo`: the main job, over HTTP, on the bundled yeast data."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Column, Table

from genetempo.api.app import open_server
from genetempo.cli.client import Client
from genetempo.core.catalogue import find
from genetempo.core.formats.file_input import FileInput
from genetempo.data import YEAST_COURSE, YEAST_GO
from genetempo.reports.folder import claim_for_job, write_job
from genetempo.services.settings import Settings


def run_demo(out: Path) -> None:
    claim_for_job(out, find("ectdisa"))
    console = Console(markup=False, highlight=False)
    with _own_service() as url, Client(url, use_proxy=False) as client:
        console.print(f"Started the service on {url}")
        course = client.upload(FileInput([YEAST_COURSE], ["expression"], options={"time_unit": "min"}))
        console.print(
            "Uploaded the yeast cell cycle (Spellman et al. 1998): {:,} genes at {} times".format(*course["shape"])
        )
        terms = client.upload(FileInput([YEAST_GO], ["gene_sets"]))
        console.print("Uploaded the Gene Ontology: {:,} sets over {:,} genes".format(*terms["shape"]))
        console.print("Running ECTDISA. The first run after installing also compiles its kernels.")
        job = client.run_job("ectdisa", {"expression": course["id"], "gene_sets": terms["id"]}, {})
        outcome = client.section(job["id"], job["outputs"])
        written = write_job(outcome, out) + client.save_report(f"jobs/{job['id']}", out)
    console.print(_table(outcome.outputs["module_summary"].to_frame(), console.width))
    for note in outcome.provenance.notes:
        console.print(note.message, soft_wrap=True)
    names = ", ".join(path.name for path in written)
    console.print(
        f"\nDone in {outcome.provenance.timings.wall_seconds:.1f} s. Saved in {out}: {names}",
        style="bold",
        soft_wrap=True,
    )


@contextmanager
def _own_service() -> Iterator[str]:
    """An embedded service in a temporary folder, whatever the environment says about a real one."""
    with TemporaryDirectory(prefix="genetempo-") as folder:
        settings = Settings.load(data_dir=folder, database_url=None, broker_url=None, store_url=None)
        with open_server(settings, "127.0.0.1", 0) as server:
            thread = threading.Thread(target=server.serve_until_stopped)
            thread.start()
            try:
                yield server.url
            finally:
                server.should_exit = True
                thread.join()


def _table(summary: pl.DataFrame, width: int) -> Table:
    table = Table(
        "Module",
        Column("Genes", justify="right"),
        Column("Minutes", no_wrap=True),
        Column("Best term", no_wrap=True, max_width=max(20, width - 52)),
        Column("p", justify="right", no_wrap=True),
        Column("p_adj", justify="right"),
        box=box.SIMPLE_HEAD,
    )
    for row in summary.filter("significant").iter_rows(named=True):
        table.add_row(
            row["module"],
            str(row["size"]),
            f"{60 * row['start']:.0f} to {60 * row['end']:.0f}",
            row["best_name"],
            f"{row['p']:.0e}",
            f"{row['p_adj']:.3f}",
        )
    return table
