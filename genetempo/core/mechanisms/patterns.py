"""The few patterns over samples that a module's genes share."""

import numpy as np

PATTERNS = 6
_NOISE_EDGE = 4


def main_patterns(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maps from the columns of `y` to its main patterns, and back.

    Damping would raise the noise in the others. The first pattern shows only the sum of a module's regulators. The
    weaker ones tell them apart, so they are lifted halfway to it on a log scale, as far as they rise above the noise.
    """
    _, lengths, axes = np.linalg.svd(y, full_matrices=False)
    variances = _variances(lengths)
    main, axes = variances[:PATTERNS], axes[:PATTERNS]
    signal = 1 - _NOISE_EDGE * np.median(variances) / main
    lifts = np.sqrt(np.maximum(signal * np.sqrt(main[0] / main), 1))
    return axes.T * lifts, axes / lifts[:, None]


def clear_patterns(y: np.ndarray) -> int:
    """How many main patterns of `y` (samples x genes) stand clear of noise. The first always counts.

    Noise spreads widest where genes are about as many as samples. Gavish and Donoho's (2014) threshold allows for it.
    """
    variances = _variances(np.linalg.svd(y, compute_uv=False))
    edge = max(_NOISE_EDGE, np.polyval([0.56, -0.95, 1.82, 1.43], min(y.shape) / max(y.shape)) ** 2)
    return max(1, int(np.sum(variances[:PATTERNS] > edge * np.median(variances))))


def _variances(lengths: np.ndarray) -> np.ndarray:
    return np.maximum(lengths**2, 1e-6 * lengths[0] ** 2 + 1e-300)
