"""edgeR, DESeq2 and limma, through preparation.R. Reading files and starting R are not timed."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.peers import Peer


class Answer(NamedTuple):
    values: np.ndarray
    seconds: float


def ask_peers(expression, *tasks, runs=1):
    with TemporaryDirectory() as name:
        folder = Path(name)
        expression.values.tofile(folder / "values.bin")
        sheet = expression.samples.with_columns(scale=pl.lit(expression.scale))
        sheet.write_csv(folder / "samples.tsv", separator="\t", null_value="NA")
        try:
            subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), name, str(runs), *tasks], check=True)
        except (OSError, subprocess.CalledProcessError):
            sys.exit("This needs R with edgeR, DESeq2 and limma (Debian: r-bioc-edger, r-bioc-deseq2, r-bioc-limma).")
        return [Answer(np.fromfile(folder / f"{t}.bin"), float((folder / f"{t}.seconds").read_text())) for t in tasks]


def as_one_condition(expression):
    """So that limma tests for change over time, and not for differences between conditions."""
    return replace(expression, samples=expression.samples.with_columns(condition=pl.lit("all")))


def _peer(name, task, given=lambda expression: expression):
    return Peer(name, lambda inputs, _: ask_peers(given(inputs["expression"]), task)[0].seconds)


PEERS = {
    "prepare": _peer("edgeR", "logcpm"),
    "sample_qc": _peer("edgeR's MDS", "mds"),
    "select_genes": _peer("limma-voom", "limma4", as_one_condition),
    "compare_conditions": _peer("limma-voom", "limma4"),
}
