"""Recognise what a matrix's numbers are."""

import numpy as np

from genetempo.core.kinds.expression import Scale

LARGEST_LOG = 40.0  # no instrument reads 2**40
_INSPECTED_GENES = 5000


def recognise_scale(values: np.ndarray) -> Scale:
    """Tell counts, other linear values, logs and log-ratios apart, from an even sample of the genes."""
    rows = values[:: -(-len(values) // _INSPECTED_GENES)]
    rows = rows[np.isfinite(rows).any(axis=1)]
    seen = rows[np.isfinite(rows)]
    if not seen.size:
        return "log"
    # Salmon's estimates are counts too, though some are fractional. TPMs are whole only where they are 0.
    positive = seen[seen > 0]
    whole = np.mean(positive == np.round(positive)) if positive.size else 0
    if seen.min() >= 0 and whole >= (0.2 if seen.max() > LARGEST_LOG else 1):
        return "counts"
    if seen.max() > LARGEST_LOG and np.quantile(seen, 0.99) > LARGEST_LOG / 2 and seen.mean() > -seen.min() / 10:
        return "linear"
    level, power = np.nanmean(rows, axis=1) ** 2, np.nanmean(rows**2, axis=1)
    return "log" if seen.min() >= 0 or np.mean(level > power / 2) > 0.5 else "log_ratio"
