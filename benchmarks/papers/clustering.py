"""Carey et al. 2016: Table 1 on the paper's own nine matrices, and its simulation."""

import numpy as np

import genetempo
from tests.core.clustering.table1 import MCL, SUBJECTS, subject_course
from tests.needs import SHARED

MEASURES = "clusters", "wcc_mean", "bcc_max", "davies_bouldin"
RANGES = {
    "ihc": ("64 to 133", "0.702 to 0.724", "0.696 to 0.700", "0.695 to 0.776"),
    "ipc": ("61 to 135", "0.672 to 0.722", "0.692 to 0.700", "0.695 to 0.808"),
    "gmm": ("8 to 16", "0.456 to 0.538", "0.707 to 0.946", "1.370 to 3.481"),
}


def _shown(value):
    return str(value) if isinstance(value, int) else f"{value:.3f}"


def _span(values):
    return f"{_shown(min(values))} to {_shown(max(values))}"


def _agreement(*modules):
    return genetempo.compare_modules(list(modules)).agreement.frame["adjusted_rand"][0]


def rows():
    courses = [subject_course(SHARED.joinpath, subject) for subject in SUBJECTS]
    found = {"mcl": [genetempo.mcl(course) for course in courses]}
    for subject, result in zip(SUBJECTS, found["mcl"], strict=True):
        theirs, ours = (
            [_shown(row[name]) for name in MEASURES] for row in (MCL[subject], *result.quality.frame.to_dicts())
        )
        yield f"MCL, subject {subject}: clusters, WCC, maximum BCC, DB", ", ".join(theirs), ", ".join(ours)
    for name, published in RANGES.items():
        found[name] = [getattr(genetempo, name)(course, resamples=0, test=False) for course in courses]
        for measure, theirs in zip(MEASURES, published, strict=True):
            yield (
                f"{name.upper()}, nine subjects: {measure}",
                theirs,
                _span([r.quality.frame[measure][0] for r in found[name]]),
            )
    exponents = [result.quality.frame["power_law_exponent"][0] for result in found["ihc"]]
    yield "IHC: exponent of the sizes' power law", "1.50 to 1.66", _span(exponents)
    large = [result.size_classes.frame["gene_share"][-1] for result in found["ihc"]]
    yield "IHC: share of genes in large modules", "0.72 to 0.89", _span(large)
    both = [_agreement(a.modules, b.modules) for a, b in zip(found["ihc"], found["ipc"], strict=True)]
    yield "Adjusted Rand index of IHC and IPC", "0.704", _shown(np.mean(both))

    draws = [genetempo.simulate_clusters(found["mcl"][0].modules, sigma=0.1, seed=seed) for seed in range(3)]
    recovered = [
        np.mean(
            [
                _agreement(d.truth, getattr(genetempo, name)(d.expression, resamples=0, test=False).modules)
                for d in draws
            ]
        )
        for name in ("ihc", "ipc", "mcl")
    ]
    yield "Simulation at sigma 0.1: ARI of IHC, IPC, MCL", "IHC best, MCL worst", ", ".join(map(_shown, recovered))
