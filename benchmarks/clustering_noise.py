"""How often IHC and IPC flag a module in pure noise, and how often they flag planted ones."""

import numpy as np

import genetempo
from tests.core.clustering.courses import NOISES, flagged_plants, noisy_course, selected

RUNS = 40
SELECTIONS = [(10_000, 3000), (10_000, 300), (3000, 1000)]


def flags_noise(rng, noise, n_genes, top):
    """One run, with a design and a method drawn at random."""
    design = {
        "n_times": rng.choice([4, 5, 6, 8, 10, 12, 15]),
        "uneven": rng.random() < 0.5,
        "replicates": rng.choice([1, 1, 3]),
        "conditions": rng.choice([1, 1, 2]),
    }
    expression = noisy_course(rng.integers(2**32), n_genes, noise=noise, **design)
    method, correlation = getattr(genetempo, rng.choice(["ihc", "ipc"])), str(rng.choice(["spearman", "pearson"]))
    result = method(selected(expression, top) if top else expression, correlation=correlation, resamples=0)
    return result.module_summary.frame["significant"].any()


def main():
    rng = np.random.default_rng(0)
    print(f"Runs with a significant module, of {RUNS}: raw; after select_genes")
    for noise in NOISES:
        raw = sum(flags_noise(rng, noise, (300, 3000)[run % 2], None) for run in range(RUNS))
        chosen = sum(flags_noise(rng, noise, *SELECTIONS[run % 3]) for run in range(RUNS))
        print(f"  {noise}: {raw}; {chosen}", flush=True)
    print("Planted modules of 30 genes that are flagged, of 25, with noise of SD 0.3; 0.5")
    for n_times in (6, 10, 15):
        for n_genes, top in ((3000, None), (500, None), (3000, 500)):
            found = dict.fromkeys((0.3, 0.5), 0)
            for sd in found:
                for seed in range(100, 105):
                    expression = noisy_course(seed, n_genes, n_times, planted=5, sd=sd)
                    result = genetempo.ihc(selected(expression, top) if top else expression, resamples=0)
                    found[sd] += sum(flagged_plants(result, 5))
            print(f"  {n_times} times, {n_genes} genes{f', top {top}' if top else ''}: {found[0.3]}; {found[0.5]}")


if __name__ == "__main__":
    main()
