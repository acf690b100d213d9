"""How well `protein_regulators` recovers planted proteins, and how often it names unrelated ones."""

import polars as pl

import genetempo
from tests.core.mechanisms.studies import PAPER, planted, reference_case, unrelated

SEEDS = range(3000, 3006)
UNRELATED = {
    "random walks, 4 series of 9": {},
    "smoother curves": {"order": 2},
    "3 replicates of 8 times": {"conditions": 1, "replicates": 3, "times": 8},
    "one series of 12": {"conditions": 1, "times": 12},
    "a proteome of 4 factors": {"factors": 4},
    "a quiet control": {"conditions": 2, "replicates": 2, "times": 7, "quiet": 14},
    "waves, 4 series of 9": {"waves": True},
    "waves, 2 series of 10": {"waves": True, "conditions": 2, "times": 10},
    "the same with 600 proteins": {"waves": True, "conditions": 2, "times": 10, "proteins": 600},
}


def recovery(design, params, seeds):
    right = named = true = 0
    for seed in seeds:
        study, truth = planted(seed, modules=5, **design)
        found = set(genetempo.protein_regulators(*study, **params).regulators.frame["module", "regulator"].rows())
        right, named, true = right + len(found & truth), named + len(found), true + len(truth)
    return f"precision {right / max(named, 1):.2f}, recall {right / true:.2f}"


def false_modules(design, params, seeds):
    studies = {seed: unrelated(seed, modules=4, genes=8, **{"proteins": 120} | design) for seed in seeds}
    modules = pl.concat(
        genetempo.protein_regulators(*study, **params, seed=seed).predictability.frame
        for seed, study in studies.items()
    )
    small, named = (modules["p"] <= 0.05).sum(), (modules["regulators"] > 0).sum()
    return f"of {len(modules)} modules, {small} have p <= 0.05 and {named} a regulator"


def main():
    designs = {
        "random walks, 4 series of 9": {},
        "weights of either sign, noisy proteins": {"mixed": True, "blur": 0.25},
        "a tenth of the values missing": {"missing": 0.1},
        "independent samples": {"order": 0},
        "1,000 yeast genes as proteins": {"x": reference_case()[1][:36, :1000].T},
        "1,000 random walks": {"proteins": 1000},
        "2 replicates of 8 times, 2 regulators": {"conditions": 1, "replicates": 2, "times": 8, "drivers": 2},
        "the same with 3": {"conditions": 1, "replicates": 2, "times": 8},
        "waves, 2 series of 10": {"waves": True, "conditions": 2, "times": 10},
    }
    for name, design in designs.items():
        print(f"planted, {name}: {recovery(design, {}, SEEDS)}; the paper's: {recovery(design, PAPER, SEEDS[:2])}")
    for name, design in UNRELATED.items():
        ours, papers = false_modules(design, {}, range(3000, 3020)), false_modules(design, PAPER, SEEDS[:3])
        print(f"unrelated, {name}: {ours}; the paper's: {papers}")


if __name__ == "__main__":
    main()
