"""Time reading a large TSV matrix beside `pandas.read_csv`, and measure the memory that it takes.

    python benchmarks/reading.py [--genes 60000] [--samples 200] [--runs 5]

Each read has a fresh process, and the two readers take turns. Imports are not counted. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import psutil

Draw = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
CONTENTS: dict[str, Draw] = {
    "counts": lambda rng, shape: rng.negative_binomial(1, 0.002, shape),
    "logs, 4 decimals": lambda rng, shape: rng.normal(8, 2, shape).round(4),
    "logs, 1% NA": lambda rng, shape: np.where(rng.random(shape) < 0.01, np.nan, rng.normal(8, 2, shape).round(4)),
    "logs, 17 digits": lambda rng, shape: rng.normal(8, 2, shape),
}


def write_matrix(path: Path, content: str, genes: int, samples: int) -> None:
    rng, names = np.random.default_rng(0), [f"wt_{at % 20}h_r{at // 20 + 1}" for at in range(samples)]
    with path.open("wb") as file:
        for first in range(0, genes, 5000):
            ids = pl.Series("gene", [f"ENSG{at:011}" for at in range(first, min(first + 5000, genes))])
            block = pl.from_numpy(CONTENTS[content](rng, (len(ids), samples)), names, orient="row").fill_nan(None)
            block.insert_column(0, ids).write_csv(file, separator="\t", null_value="NA", include_header=not first)


def measure(reader: str, path: Path) -> tuple[float, int]:
    """Seconds, and how far the peak of resident memory rose."""
    import pandas as pd

    from genetempo.core.formats import read

    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    result = read(path).report if reader == "genetempo" else pd.read_csv(path, sep="\t", index_col=0)
    seconds = time.perf_counter() - start
    assert len(result)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=60_000)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--content", choices=list(CONTENTS), action="append")
    args = parser.parse_args()
    print("| Values | File | genetempo | pandas | genetempo's memory | pandas' memory |\n" + "|---" * 6 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        path = Path(folder) / "matrix.tsv"
        for content in args.content or CONTENTS:
            pool.apply(write_matrix, (path, content, args.genes, args.samples))
            runs = [
                [pool.apply(measure, (reader, path)) for reader in ("genetempo", "pandas")] for _ in range(args.runs)
            ]
            by_reader = list(zip(*runs, strict=True))
            times = [f"{median(seconds for seconds, _ in own):.2f} s" for own in by_reader]
            memory = [f"{max(peak for _, peak in own) / (8 * args.genes * args.samples):.1f}x" for own in by_reader]
            print("|", " | ".join([content, f"{path.stat().st_size / 1e6:.0f} MB", *times, *memory]), "|", flush=True)


if __name__ == "__main__":
    main()
