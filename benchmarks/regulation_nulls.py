"""Whether the regulatory methods find nothing among independent genes, and the edges of planted networks."""

import numpy as np

import genetempo
from tests.core.regulation.planted import NULLS, PLANTED, first_genes, network_from_matrix, pairs

SEEDS = range(10)


def methods(expression):
    return [genetempo.merlin, genetempo.dynamic_network][: 1 + expression.samples["time"].is_not_null().all()]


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
            recalls, false = [], []
            for seed in SEEDS[:5]:
                expression, effects = build(np.random.default_rng(seed), method.name == "dynamic_network")
                truth = pairs(network_from_matrix(effects))
                found = pairs(method(expression, first_genes(len(effects)), seed=seed).network, passing=True)
                recalls.append(len(found & truth) / len(truth))
                false.append(len(found - truth) / max(len(found), 1))
            print(
                f"  {name}, {method.name}: recall {min(recalls):.2f} to {max(recalls):.2f}, {np.mean(false):.0%} false"
            )


if __name__ == "__main__":
    main()
