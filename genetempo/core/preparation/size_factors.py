"""How deeply each library was sequenced, corrected for the few genes that take most of its reads."""

from typing import Literal

import numpy as np
import polars as pl

from genetempo.core.errors import InputError, examples
from genetempo.core.kinds import Expression
from genetempo.core.preparation.quantiles import row_quantiles

Method = Literal["tmm", "median_of_ratios", "library_size"]
Normalization = Literal[Method, "none"]


def size_factors(expression: Expression, method: Method) -> pl.DataFrame:
    """`sample`, `library_size`, `norm_factor` (edgeR's, with tmm) and `size_factor` (DESeq2's, with median_of_ratios).

    Counts are divided by `size_factor`, which is in proportion to the product of the other two.
    """
    counts, names = expression.values, expression.samples["sample"]
    sizes = counts.sum(axis=0)
    if np.isnan(sizes).any():  # only the genes measured everywhere are comparable
        counts = counts[~np.isnan(counts).any(axis=1)]
        sizes = counts.sum(axis=0)
    if (sizes <= 0).any():
        empty = names.filter(np.nansum(expression.values, axis=0) <= 0)
        cause = f"These samples have no counts: {examples(empty)}" if len(empty) else "Every gene has missing counts"
        raise InputError("empty_samples", f"{cause}. Leave empty samples out, with prepare's exclude_samples.")
    if method == "median_of_ratios":
        factors = _median_of_ratios(counts)
    else:
        factors = _about_one(sizes * _tmm(counts, sizes) if method == "tmm" else sizes)
    return pl.DataFrame(
        {"sample": names, "library_size": sizes, "norm_factor": _about_one(factors / sizes), "size_factor": factors}
    )


def _about_one(factors: np.ndarray) -> np.ndarray:
    return factors / np.exp(np.log(factors).mean())


def _median_of_ratios(counts: np.ndarray) -> np.ndarray:
    logs = np.log(counts[counts.min(axis=1) > 0])
    if not len(logs):
        message = "The median of ratios needs genes with counts in every sample. Use the normalization tmm."
        raise InputError("too_few_counts", message, pointer="/params/normalization")
    logs -= logs.mean(axis=1, keepdims=True)
    return np.exp(row_quantiles(logs.T, 0.5)[0])


def _tmm(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each library's trimmed mean of log-ratios to the one whose upper quartile is most typical."""
    libraries = np.ascontiguousarray(counts[counts.max(axis=1) > 0].T)
    quartiles = row_quantiles(libraries, 0.75)[0] / sizes
    if np.median(quartiles) > 0:
        chosen = np.abs(quartiles - quartiles.mean()).argmin()
    else:
        chosen = np.sqrt(libraries).sum(axis=1).argmax()
    reference, factors = libraries[chosen], np.ones(len(sizes))
    detected = reference > 0
    for sample, (library, size) in enumerate(zip(libraries, sizes, strict=True)):
        shared = np.flatnonzero(detected & (library > 0))
        if not len(shared):
            continue
        own, other = library[shared] / size, reference[shared] / sizes[chosen]
        ratios = np.log2(own / other)
        kept = np.flatnonzero(_central(ratios, 0.3) & _central(np.log2(own) + np.log2(other), 0.05))
        variances = (1 / own[kept] - 1) / size + (1 / other[kept] - 1) / sizes[chosen]
        if len(kept) and variances.all():
            factors[sample] = 2 ** np.average(ratios[kept], weights=1 / variances)
    return factors


def _central(values: np.ndarray, trim: float) -> np.ndarray:
    """What is left after trimming both ends. Tied values stay or go together, by their mean rank."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    low, high = ordered[cut], ordered[-cut - 1]
    low_rank, high_rank = (ordered.searchsorted([low, high]) + ordered.searchsorted([low, high], "right") + 1) / 2
    above = values >= low if low_rank >= cut + 1 else values > low
    return above & (values <= high if high_rank <= len(values) - cut else values < high)
