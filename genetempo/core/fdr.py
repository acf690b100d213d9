"""False discovery rates."""

import numpy as np


def benjamini_hochberg(p: np.ndarray, tests: int | None = None) -> np.ndarray:
    """Adjust p-values. If they are only the smallest of more `tests`, values under the cut-off used are exact."""
    order = np.argsort(p)
    scaled = p[order] * (tests or len(p)) / np.arange(1, len(p) + 1)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted
