"""The profiles of two sets of modules, on common times."""

from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.kinds import Modules
from genetempo.core.preparation.correlation import unit_rows
from genetempo.core.preparation.lag import best_lag
from genetempo.core.preparation.profiles import series_slices

TIMING = {"shape_correlation": pl.Float64, "lag": pl.Float64, "lagged_correlation": pl.Float64, "series": pl.String}


class Aligned(NamedTuple):
    """One series of each side, as modules x `times`."""

    name: str | None
    times: np.ndarray
    first: np.ndarray
    second: np.ndarray


def aligned_series(a: Modules, b: Modules) -> list[Aligned]:
    """Series of the same name, or else each with the other side's only one, over the time that both cover."""
    if a.time_unit and b.time_unit and a.time_unit != b.time_unit:
        return []
    first, second = ({m.points["series"][part.start]: part for part in series_slices(m.points)} for m in (a, b))
    pairs = [(name, name) for name in first if name in second]
    if not pairs and 1 in (len(first), len(second)):
        pairs = [(one, other) for one in first for other in second]
    aligned = []
    for one, other in pairs:
        own = a.points["time"].to_numpy()[first[one]], b.points["time"].to_numpy()[second[other]]
        times = np.union1d(*own)
        times = times[(times >= max(own[0][0], own[1][0])) & (times <= min(own[0][-1], own[1][-1]))]
        if len(times) >= 3:
            curves = _at(times, own[0], a.profiles[:, first[one]]), _at(times, own[1], b.profiles[:, second[other]])
            aligned.append(Aligned(one if len(first) > 1 else other, times, *curves))
    return aligned


def _at(times: np.ndarray, known: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    return profiles @ np.array([np.interp(times, known, weights) for weights in np.eye(len(known))])


def unit_shapes(series: list[Aligned]) -> tuple[np.ndarray, np.ndarray]:
    """Each side's modules, as rows whose dot products are correlations over all the series."""
    return unit_rows(np.hstack([one.first for one in series])), unit_rows(np.hstack([one.second for one in series]))


def timing(series: list[Aligned], first: np.ndarray, second: np.ndarray) -> pl.DataFrame:
    """For these pairs of modules: their correlation, and the second's delay in the series where both move most."""
    if not series or not len(first):
        return pl.DataFrame(schema=TIMING).clear(len(first))
    shapes = unit_shapes(series)
    lags = np.array([best_lag(one.first[first], one.second[second], one.times) for one in series])
    strongest = np.argmax([one.first.std(axis=1)[first] * one.second.std(axis=1)[second] for one in series], axis=0)
    lag, lagged = lags[strongest, :, np.arange(len(first))].T
    correlation = np.einsum("mt,mt->m", shapes[0][first], shapes[1][second]).clip(-1, 1)
    return pl.DataFrame([correlation, lag, lagged, pl.Series([one.name for one in series])[strongest]], TIMING)
