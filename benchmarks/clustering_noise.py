"""How often IHC and IPC flag a module in pure noise, and how often they flag planted ones."""

import numpy as np

import genetempo
from tests.core.clustering.courses import NOISES, flagged_plants, noisy_course, opposite_trends, selected

RUNS = 40
SELECTIONS = [(10_000, 3000), (10_000, 300), (3000, 1000)]


def flags_noise(rng, noise, n_genes, top):
    """One run, of a random design and method: whether its job flags a module, and whether the whole matrix does."""
    design = {
        "n_times": rng.choice([4, 5, 6, 8, 10, 12, 15]),
        "uneven": rng.random() < 0.5,
        "replicates": rng.choice([1, 1, 3]),
        "conditions": rng.choice([1, 1, 2]),
    }
    expression = noisy_course(rng.integers(2**32), n_genes, noise=noise, **design)
    method, correlation = getattr(genetempo, rng.choice(["ihc", "ipc"])), str(rng.choice(["spearman", "pearson"]))
    result = method(selected(expression, top) if top else expression, correlation=correlation, resamples=0)
    whole = genetempo.evaluate_modules(expression, result.modules) if top else result
    return np.array([judged.module_summary.frame["significant"].any() for judged in (result, whole)])


def opposite_trends_flagged(n_genes, top, n_times):
    """Of ten modules: how many their job flags, and how many the whole matrix does."""
    found = np.zeros(2, int)
    for seed in range(100, 105):
        expression = opposite_trends(seed, n_genes, n_times)
        result = genetempo.ihc(selected(expression, top) if top else expression, resamples=0)
        whole = genetempo.evaluate_modules(expression, result.modules)
        found += [sum(flagged_plants(judged, 2, result.modules)) for judged in (result, whole)]
    return found


def main():
    rng = np.random.default_rng(0)
    print(f"Runs with a significant module, of {RUNS}: raw; after select_genes; those modules in the whole matrix")
    for noise in NOISES:
        raw = sum(flags_noise(rng, noise, (300, 3000)[run % 2], None) for run in range(RUNS))
        chosen = sum(flags_noise(rng, noise, *SELECTIONS[run % 3]) for run in range(RUNS))
        print(f"  {noise}: {raw[0]}; {chosen[0]}; {chosen[1]}", flush=True)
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
    print("Opposite trends of 30 genes each that are flagged, of 10: by their job; in the whole matrix")
    for n_times in (10, 15):
        for n_genes, top in ((60, None), (3000, 60), (3000, 300)):
            own, whole = opposite_trends_flagged(n_genes, top, n_times)
            print(f"  {n_times} times, {n_genes} genes{f', top {top}' if top else ''}: {own}; {whole}")


if __name__ == "__main__":
    main()
