"""The cases on which the authors' program was run, and how closely one of our runs agrees with it."""

import polars as pl
from sklearn.metrics import adjusted_rand_score

import genetempo
from tests.core.regulation.planted import dream4, jaccard, pairs, yeast_stress
from tests.needs import shared

ONE_RUN = {"runs": 1, "subsample": 1, "null_runs": 0}
_YEAST = {
    "yeast-1000x50": ("subset_1000_genes.txt", "subset_50_samples.txt", "subset_1000_regulators.txt"),
    "yeast-1000x173": ("subset_1000_genes.txt", None, "subset_1000_regulators.txt"),
    "yeast-2000x50": ("subset_2000_genes.txt", "subset_50_samples.txt"),
    "yeast-6137x50-5sweeps": (None, "subset_50_samples.txt"),
}
CASES = [*(f"dream4-net{number}" for number in range(1, 6)), "dream4-net1-prior", *_YEAST]


def request(case):
    """The arguments of `merlin`."""
    folder = shared(f"reference/regulation/{case}")
    expression, regulators = yeast_stress(*_YEAST[case]) if case in _YEAST else (dream4(case[10])[0], None)
    return ONE_RUN | {
        "expression": expression,
        "regulators": regulators,
        "priors": [genetempo.read(folder / "prior.tsv", kind="network")] if "prior" in case else None,
        "initial_modules": genetempo.read(folder / "initial_modules.tsv.gz", kind="modules"),
        "sweeps": 5 if "5sweeps" in case else 50,
    }


def agreement(case, result):
    """The edges' Jaccard index, the modules' adjusted Rand index, and the largest gap between coefficients."""
    folder = shared(f"reference/regulation/{case}")
    edges, modules = (pl.read_csv(folder / f"{name}.tsv.gz", separator="\t") for name in ("edges", "modules"))
    both = edges.join(result.network.edges, left_on=["regulator", "target"], right_on=["source", "target"])
    labels = modules.join(result.modules.to_frame(), on="gene", how="full").fill_null(-1).fill_null("none")
    return (
        jaccard(set(edges["regulator", "target"].rows()), pairs(result.network)),
        adjusted_rand_score(labels["module"], labels["module_right"]),
        (both["weight"] - both["coefficient"]).abs().max(),
    )
