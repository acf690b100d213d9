"""What the service and the command add to the library's time."""

import subprocess
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import genetempo
from benchmarks.peers import median_seconds
from genetempo.data import YEAST_COURSE, YEAST_GO
from tests.service.servers import GENETEMPO, Postgres, Stack, clean_environment


def jobs(folder):
    """A small, a usual and a tenfold job: their files, and how often to time them."""
    for name, size, repeats in (
        ("small", {}, 30),
        ("tenfold", {"n_genes": 44_000, "n_times": 23, "n_modules": 200}, 3),
    ):
        data = genetempo.simulate_modules(**size)
        files = folder / f"{name}.tsv", folder / f"{name}.gmt"
        genetempo.write(data.expression, files[0])
        genetempo.write(data.gene_sets, files[1])
        yield name, files, repeats
    yield "yeast", (YEAST_COURSE, YEAST_GO), 3


def command(*words):
    subprocess.run([GENETEMPO, *words], capture_output=True, check=True, env=clean_environment(threads=2))


def main(folder):
    print(f"genetempo --help: {median_seconds(partial(command, '--help'), 9):.2f} s")
    cases, library = list(jobs(folder)), {}
    for name, (course, sets), repeats in cases:
        inputs = genetempo.read(course), genetempo.read(sets, kind="gene_sets")
        library[name] = median_seconds(partial(genetempo.ectdisa, *inputs, threads=2), repeats)
        words = "run", "ectdisa", "--expression", course, "--gene-sets", sets, "--out", folder / "out"
        print(f"{name}: library {library[name]:.3f} s, command {median_seconds(partial(command, *words)):.2f} s")
    for mode, server in (("embedded", nullcontext), ("cluster", Postgres)):
        (folder / mode).mkdir()
        with server() as postgres, Stack(folder / mode, postgres, plugins=False) as stack:
            for name, (course, sets), repeats in cases:
                upload = median_seconds(partial(stack.upload, "expression", course))
                ids = {
                    "expression": stack.upload("expression", course)["id"],
                    "gene_sets": stack.upload("gene_sets", sets)["id"],
                }
                seconds = median_seconds(partial(stack.run, "ectdisa", ids), repeats)
                print(f"{name}, {mode}: upload {upload:.3f} s, job {seconds:.3f} s ({seconds - library[name]:+.3f} s)")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
