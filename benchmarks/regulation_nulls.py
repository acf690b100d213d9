"""Whether the regulatory methods find nothing among independent genes, and the edges of planted networks.

Name a method to run only that.
"""

import sys
from functools import partial

import numpy as np

import genetempo
from tests.core.regulation import kinetics
from tests.core.regulation.planted import NULLS, PLANTED, first_genes, network_from_matrix, pairs

SEEDS = range(10)
SATURATING = {"4 series": {}, "8 series": {"conditions": 8}, "3 triplicates": {"conditions": 3, "replicates": 3}}


def methods(expression):
    usable = [genetempo.merlin, genetempo.dynamic_network][: 1 + expression.samples["time"].is_not_null().all()]
    return [method for method in usable if method.name in (sys.argv[1:] or [method.name])]


def recovery(method, cases):
    recalls, false = [], []
    for seed, (expression, effects) in enumerate(cases):
        truth = pairs(network_from_matrix(effects))
        found = pairs(method(expression, first_genes(len(effects)), seed=seed).network, passing=True)
        recalls.append(len(found & truth) / len(truth))
        false.append(len(found - truth) / max(len(found), 1))
    return f"recall {np.mean(recalls):.2f} (at least {min(recalls):.2f}), {np.mean(false):.1%} false"


def main():
    print("Independent genes (100, all candidates): runs of 10 in which no edge passes at FDR 0.1")
    for name, build in NULLS.items():
        data = [build(np.random.default_rng(seed), 100) for seed in SEEDS]
        for method in methods(data[0]):
            passed = [len(pairs(method(one, seed=seed).network, passing=True)) for seed, one in enumerate(data)]
            print(f"  {name}, {method.name}: {passed.count(0)} (most edges passed: {max(passed)})")
    print("Planted networks (100 genes, 15 regulators): of the edges passed at FDR 0.1, over 5 runs")
    for name, build in PLANTED.items():
        for method in methods(build(np.random.default_rng(0), False)[0]):
            cases = (build(np.random.default_rng(seed), method.name == "dynamic_network") for seed in SEEDS[:5])
            print(f"  {name}, {method.name}: {recovery(method, cases)}")
    print("Saturating responses to pulsed regulators, dynamic_network, over 40 runs")
    for name, design in SATURATING.items() if sys.argv[1:] != ["merlin"] else ():
        cases = map(partial(kinetics.saturating, **design), range(8000, 8040))
        print(f"  {name}: {recovery(genetempo.dynamic_network, cases)}")


if __name__ == "__main__":
    main()
