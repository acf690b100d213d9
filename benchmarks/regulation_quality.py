"""How well `dynamic_network` ranks true edges, beside lagged correlation: mean AUPR over all pairs."""

from functools import partial

import numpy as np

import genetempo
from tests.core.regulation import kinetics
from tests.core.regulation.planted import aupr, dream4, first_genes, network_from_matrix

SEEDS = range(100, 103)  # not those that the method was developed on
SIMULATIONS = {
    "linear, 4 series": kinetics.linear,
    "saturating, 4 series": kinetics.saturating,
    "held out: linear, 1 series of 20": partial(kinetics.linear, series=1, times=np.arange(20) ** 1.3),
    "held out: linear, 30 series of 3": partial(kinetics.linear, series=30, times=(0, 1, 4)),
    "held out: linear, slow and noisy": partial(kinetics.linear, speed=0.1, noise=0.5),
    "held out: linear, 3,000 genes, 200 regulators": partial(kinetics.linear, genes=3000, regulators=200, series=3),
    "held out: counts, protein delay": kinetics.sequenced,
}


def compare(name, cases):
    areas = []
    for expression, regulators, truth in cases:
        listed = None if regulators == len(expression.genes) else first_genes(regulators)
        ours = genetempo.dynamic_network(expression, listed, null_runs=0).network
        areas.append([aupr(ours, truth), aupr(kinetics.lagged_correlation(expression, regulators), truth)])
    (ours, baseline), each = np.mean(areas, axis=0), ", ".join(f"{area:.2f}" for area, _ in areas)
    print(f"{name}: {ours:.3f} ({each}); lagged correlation {baseline:.3f}", flush=True)


def main():
    compare("DREAM4, size 100", ((expression, 100, truth) for expression, truth in map(dream4, range(1, 6))))
    for name, simulate in SIMULATIONS.items():
        compare(name, ((data, len(effects), network_from_matrix(effects)) for data, effects in map(simulate, SEEDS)))


if __name__ == "__main__":
    main()
