"""Recognise what a matrix's numbers are. Where logs and linear values cannot be told apart, they count as logs."""

import numpy as np

from genetempo.core.kinds.expression import Scale

LARGEST_LOG = 40.0  # no instrument reads 2**40
_INSPECTED_GENES = 5000
_LARGEST_TYPICAL_COUNT = 1e5  # mass spectrometers report whole numbers too, but far larger ones
_LARGEST_FPKM_TOTAL = 3e6


def recognise_scale(values: np.ndarray) -> Scale:
    """Tell counts, other linear values, logs and log-ratios apart, from an even sample of the genes."""
    rows, seen = _inspected(values)
    positive = seen[seen > 0]
    if not positive.size:
        return "log"
    large = np.quantile(positive, 0.999) > LARGEST_LOG
    if seen.min() >= 0:
        if large:
            return "counts" if _are_counts(rows, positive, len(values)) else "linear"
        if (positive % 1 == 0).all():
            # Counts vary at least as much as their mean; logs rounded to whole numbers vary far less.
            return "counts" if np.nanvar(rows, axis=1).sum() > 0.5 * np.nanmean(rows, axis=1).sum() else "log"
        return "linear" if are_fold_changes(rows) or are_rescaled(rows) else "log"
    low, high = np.quantile(seen, [0.01, 0.99])
    if large and high > -3 * low:  # intensities, some of them below their background
        return "linear"
    has_baseline = (rows == 0).all(axis=0).any()
    off_centre = np.nanmean(rows, axis=1) ** 2 > np.nanvar(rows, axis=1)
    return "log" if off_centre.mean() > 0.5 and not has_baseline else "log_ratio"


def are_fold_changes(values: np.ndarray) -> bool:
    """Whether these are unlogged ratios: positive, with most genes near 1 on average."""
    rows, seen = _inspected(values)
    if not seen.size or seen.min() <= 0:
        return False
    if len(rows) < 50:  # too few to judge by their spread
        return bool(len(rows) > 1 and (rows == 1).all(axis=0).any())
    lower, middle, upper = np.quantile(np.nanmean(np.log2(rows), axis=1), [0.25, 0.5, 0.75])
    return bool(abs(middle) < 0.3 and upper - lower < 1)


def are_rescaled(values: np.ndarray) -> bool:
    """Whether these levels were scaled to run from 0 to about 1, which hides whether they were logged before."""
    _, seen = _inspected(values)
    return bool(seen.size and seen.min() >= 0 and seen.max() < 1.5 and 0.1 < seen.mean() < 0.8)


def _inspected(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the rows that have values, and those values."""
    rows = values[:: -(-len(values) // _INSPECTED_GENES)]
    present = np.isfinite(rows)
    return rows[present.any(axis=1)], rows[present]


def _are_counts(rows: np.ndarray, positive: np.ndarray, n_genes: int) -> bool:
    if np.median(positive) > _LARGEST_TYPICAL_COUNT:
        return False
    if (positive % 1 == 0).all():
        return True
    # Salmon's and RSEM's estimates are whole where reads map uniquely; a rounded TPM is whole no more often than it
    # ends in .5. A floor, and large values cut to a few digits, are whole for other reasons.
    fractions = positive[(positive > max(positive.min(), 1)) & (positive < 1000)] % 1
    if (fractions == 0).sum() > 2 * (fractions == 0.5).sum() + 0.03 * len(fractions) + 2:
        return True
    # Counts scaled by transcript length are never whole, but have exact zeros and add up to a library.
    total = np.nanmean(np.minimum(rows, np.quantile(positive, 0.999))) * n_genes
    return bool(np.mean(rows == 0) > 0.01 and total > _LARGEST_FPKM_TOTAL)
