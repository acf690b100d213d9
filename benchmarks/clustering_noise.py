"""How often IHC and IPC flag a module in pure noise, and how often they flag planted ones. Takes a seed."""

import sys

import numpy as np

import genetempo
from tests.core.clustering.courses import NOISES, flagged_plants, noisy_course, opposite_trends, selected

RUNS = 40
SELECTIONS = [(10_000, 3000), (10_000, 300), (3000, 1000)]


def flags_noise(rng, noise, n_genes, top):
    """Whether one run, of a random design and method, flags a module: as it is, and with the selected curves alone."""
    design = {
        "n_times": rng.choice([4, 5, 6, 8, 10, 12, 15]),
        "uneven": rng.random() < 0.5,
        "replicates": rng.choice([1, 1, 3]),
        "conditions": rng.choice([1, 1, 2]),
    }
    expression = selected(noisy_course(rng.integers(2**32), n_genes, noise=noise, **design), top)
    method, correlation = getattr(genetempo, rng.choice(["ihc", "ipc"])), str(rng.choice(["spearman", "pearson"]))
    result = method(expression, correlation=correlation, resamples=0)
    alone = genetempo.evaluate_modules(expression.without_source(), result.modules) if top else result
    return np.array([judged.module_summary.frame["significant"].any() for judged in (result, alone)])


def flagged(courses, top, planted, alone=False):
    given = (selected(one, top).without_source() if alone else selected(one, top) for one in courses)
    return sum(sum(flagged_plants(genetempo.ihc(one, resamples=0), planted)) for one in given)


def main(seed=0):
    rng, seeds = np.random.default_rng(seed), range(seed, seed + 5)
    print(f"Runs with a significant module, of {RUNS}: raw; after select_genes; its curves alone, as from a .tsv")
    for noise in NOISES:
        raw = sum(flags_noise(rng, noise, (300, 3000)[run % 2], None) for run in range(RUNS))
        chosen = sum(flags_noise(rng, noise, *SELECTIONS[run % 3]) for run in range(RUNS))
        print(f"  {noise}: {raw[0]}; {chosen[0]}; {chosen[1]}", flush=True)
    print("Planted modules of 30 genes that are flagged, of 25, with noise of SD 0.3; 0.5")
    for n_times in (6, 10, 15):
        for n_genes, top, alone in ((3000, None, False), (500, None, False), (3000, 500, False), (3000, 500, True)):
            low, high = (
                flagged((noisy_course(one, n_genes, n_times, planted=5, sd=sd) for one in seeds), top, 5, alone)
                for sd in (0.3, 0.5)
            )
            chosen = f", top {top}{', curves alone' * alone}" if top else ""
            print(f"  {n_times} times, {n_genes} genes{chosen}: {low}; {high}")
    print("Opposite trends of 30 genes each that are flagged, of 10")
    for n_times in (10, 15):
        for n_genes, top in ((60, None), (3000, 60), (3000, 300)):
            found = flagged((opposite_trends(one, n_genes, n_times) for one in seeds), top, 2)
            print(f"  {n_times} times, {n_genes} genes{f', top {top}' if top else ''}: {found}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
