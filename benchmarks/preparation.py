"""Set the preparation steps beside edgeR, DESeq2 and limma: size factors, calibration, power, time and memory.

    OPENBLAS_NUM_THREADS=1 python -m benchmarks.preparation [factors] [null] [power] [speed] [--counts FILE] [--seed N]

Needs Rscript, with Debian's r-bioc-edger, r-bioc-deseq2 and r-bioc-limma. Reading files and starting R are not timed.
"""

import argparse
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np

import genetempo
from benchmarks.meter import heading, row
from benchmarks.peers.preparation import as_one_condition, ask_peers
from genetempo.core.preparation.size_factors import size_factors
from tests.core.preparation.courses import NULL_DESIGNS, POWER_DESIGNS, Experiment, p_values

TESTS = {
    "select, Gaussian": {"counts": False, "conditions": 1},
    "select, counts": {"counts": True, "conditions": 1},
    "compare, Gaussian": {"counts": False, "conditions": 2},
    "compare, counts": {"counts": True, "conditions": 2},
}
SIZES = [(20_000, 6, 3), (200_000, 6, 3), (60_000, 20, 5)]  # genes, times and replicates, in each of two conditions


def factors(args: argparse.Namespace) -> None:
    heading("Counts", "Largest difference from edgeR", "From DESeq2")
    matrices = {
        f"simulated, typically {typical}": Experiment(counts=True, typical_count=typical).simulate(args.seed)
        for typical in (2, 150)
    }
    if args.counts:
        matrices[args.counts.name] = genetempo.read(args.counts, kind="expression")
    for name, counts in matrices.items():
        edger, deseq2 = ask_peers(counts, "edger", "deseq2")
        tmm = size_factors(counts, "tmm")["norm_factor"].to_numpy()
        ratios = size_factors(counts, "median_of_ratios")["size_factor"].to_numpy()
        row(name, f"{np.abs(tmm - edger.values).max():.0e}", f"{np.abs(ratios - deseq2.values).max():.0e}")


def null(args: argparse.Namespace) -> None:
    heading("p < 0.05 (p < 0.001)", *TESTS)
    for name, design in NULL_DESIGNS.items():
        cells = []
        for test in TESTS.values():
            seeds = range(args.seed, args.seed + 40_000 // design.genes)
            p = np.concatenate([p_values(replace(design, **test).simulate(seed)) for seed in seeds])
            p = p[~np.isnan(p)]
            cells.append(f"{np.mean(p < 0.05):.1%} ({np.mean(p < 0.001):.2%})")
        row(name, *cells)


def power(args: argparse.Namespace) -> None:
    """limma gets the best of three spline sizes, chosen after the fact."""
    heading("Power (false discoveries): ours / limma", *TESTS)
    for name, design in POWER_DESIGNS.items():
        cells = []
        for test in TESTS.values():
            experiment = replace(design, genes=20_000, **test)
            expression = experiment.simulate(args.seed)
            largest = min(5, len(design.times) - (1 if design.replicates > 1 else 2))
            answers = ask_peers(expression, *(f"limma{df}" for df in range(3, largest + 1)))
            ours, theirs = experiment.score(p_values(expression)), max(experiment.score(a.values) for a in answers)
            cells.append(" / ".join(f"{found:.1%} ({false:.1%})" for found, false in (ours, theirs)))
        row(name, *cells)


def speed(args: argparse.Namespace) -> None:
    heading("Size", "Job", "genetempo", "Peak memory", "Peer", "Its time", "Ratio")
    for genes, times, replicates in SIZES[: args.sizes]:
        design = Experiment(genes=genes, times=tuple(range(times)), replicates=replicates, conditions=2, planted=0.1)
        logs, counts = design.simulate(args.seed), replace(design, counts=True).simulate(args.seed)
        one_log, one_count = as_one_condition(logs), as_one_condition(counts)
        jobs = [
            ("TMM", partial(size_factors, method="tmm"), counts, "edger", "edgeR"),
            ("median of ratios", partial(size_factors, method="median_of_ratios"), counts, "deseq2", "DESeq2"),
            ("prepare", genetempo.prepare, counts, "logcpm", "edgeR: TMM, filter, log CPM"),
            ("sample_qc", genetempo.sample_qc, counts, "mds", "edgeR: the same, then MDS"),
            ("select_genes, counts", genetempo.select_genes, one_count, "limma4", "limma-voom"),
            ("select_genes, logs", genetempo.select_genes, one_log, "limma4", "limma-trend"),
            ("compare_conditions, counts", genetempo.compare_conditions, counts, "limma4", "limma-voom"),
            ("compare_conditions, logs", genetempo.compare_conditions, logs, "limma4", "limma-trend"),
        ]
        runs = 5 if logs.values.size < 1e6 else 2
        for job, function, data, task, peer in jobs:
            ours = min(repeat(partial(function, data), number=1, repeat=runs))
            tracemalloc.start()
            function(data)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            theirs = ask_peers(data, task, runs=runs)[0].seconds
            size = f"{genes:,} x {len(data.samples)}"
            row(size, job, f"{ours:.3f} s", f"{peak / 1e6:.0f} MB", peer, f"{theirs:.3f} s", f"{theirs / ours:.1f}x")


def main() -> None:
    parts = {part.__name__: part for part in (factors, null, power, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. By default, all.")
    parser.add_argument("--counts", type=Path, help="Real counts to compare size factors on.")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--sizes", type=int, default=len(SIZES), help="How many of the sizes to time.")
    args = parser.parse_args()
    for name in args.parts or parts:
        parts[name](args)


if __name__ == "__main__":
    main()
