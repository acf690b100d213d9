"""The `module_summary` table that goes with every set of modules."""

from typing import Any

import numpy as np
import polars as pl

from genetempo.core.kinds import Modules, Table
from genetempo.core.preparation.profiles import series_slices

_SWING = 0.4  # of the profile's range: smaller moves are noise
_SCHEMA = {
    "start": pl.Float64,
    "end": pl.Float64,
    "shape": pl.String,
    "peak_time": pl.Float64,
    "peak_series": pl.String,
    "windows": pl.String,
}


def module_ids(count: int) -> pl.Series:
    """M1..M9, or M01..M50: padded, so that they sort as text."""
    return pl.Series([f"M{number:0{len(str(count))}}" for number in range(1, count + 1)], dtype=pl.String)


def summarise(modules: Modules, enrichment: Table | None, *, ratios: bool = False, **columns: Any) -> Table:
    """A row per module: its size, times and shape, the algorithm's own `columns`, and its best term.

    With `ratios`, profiles that are not centred are log-ratios, so a shape starts from their reference, zero.
    """
    series = [(modules.points["series"][part.start], part) for part in series_slices(modules.points)]
    times = modules.points["time"].to_numpy()
    windows = {active.tobytes(): active for active in modules.active}  # a partition's modules all share one
    named = {key: _windows(series, times, active) for key, active in windows.items()}
    rows = [
        (*_in_time(series[strongest][1], times, profile, active, ratios), series[strongest][0], named[active.tobytes()])
        if active.any()
        else (None,) * len(_SCHEMA)  # the samples had no times
        for profile, active, strongest in zip(
            modules.profiles, modules.active, _strongest(modules, series), strict=True
        )
    ]
    timing = pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(time_unit=pl.lit(modules.time_unit, pl.String))
    summary = pl.DataFrame({"module": modules.ids, "size": modules.sizes}).hstack(
        [*timing.get_columns(), *(pl.Series(*item) for item in columns.items())]
    )
    if enrichment is None:
        return Table(summary)
    best = enrichment.frame.unique("module", keep="first").select(
        "module", best_term="term", best_name="name", p="p", p_adj="p_adj"
    )
    return Table(summary.join(best, on="module", how="left", maintain_order="left"))


def _strongest(modules: Modules, series: list[tuple[str | None, slice]]) -> np.ndarray:
    """The series in which each module moves most while it is active."""
    if not series:
        return np.zeros(len(modules), int)
    starts = [part.start for _, part in series]
    highs = np.maximum.reduceat(np.where(modules.active, modules.profiles, -np.inf), starts, axis=1)
    lows = np.minimum.reduceat(np.where(modules.active, modules.profiles, np.inf), starts, axis=1)
    return (highs - lows).argmax(axis=1)


def _windows(series: list[tuple[str | None, slice]], times: np.ndarray, active: np.ndarray) -> str:
    live = [(name, part) for name, part in series if active[part].any()]
    return "; ".join((f"{name}: " if name else "") + _runs(times[part], active[part]) for name, part in live)


def _in_time(
    strongest: slice, times: np.ndarray, profile: np.ndarray, active: np.ndarray, ratios: bool
) -> tuple[Any, ...]:
    first, last = strongest.start + np.flatnonzero(active[strongest])[[0, -1]]
    # A plateau has a shape only against what comes before and after it: its neighbours, or a ratio's reference.
    before, stop = max(first - 1, strongest.start), min(last + 2, strongest.stop)
    seen = profile[before:stop]
    centred = abs(profile[strongest].mean()) < 1e-9
    from_zero = int(ratios and not centred and first == strongest.start and seen.min() * seen.max() > 0)
    origin = before - from_zero
    shape, peak = shape_of(
        np.append(0, seen) if from_zero else seen, origin - strongest.start, strongest.stop - strongest.start
    )
    return times[active].min(), times[active].max(), shape, times[min(max(origin + peak, first), last)]


def _runs(times: np.ndarray, active: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(f"{times[a]:g}" if b == a + 1 else f"{times[a]:g} to {times[b - 1]:g}" for a, b in edges)


def shape_of(profile: np.ndarray, offset: int, length: int) -> tuple[str, int]:
    """Name a profile's shape, and find its peak or dip. It starts `offset` points into a series of `length`."""
    turns = _turning_points(profile.tolist())
    if len(turns) < 2:
        return "flat", 0
    rises = profile[turns[1]] > profile[turns[0]]
    if len(turns) > 3:
        return "oscillating", int(np.argmax(profile))
    if len(turns) == 3:
        when = "early" if offset + turns[1] < (length - 1) / 2 else "late"
        return f"{when} {'peak' if rises else 'dip'}", turns[1]
    # A move that is all but over by the window's middle is sustained from there on.
    done = (profile[len(profile) // 2] - profile[turns[0]]) / (profile[turns[1]] - profile[turns[0]])
    if done >= 0.75:
        return "sustained up" if rises else "sustained down", turns[1]
    return "rising" if rises else "falling", turns[1]


def _turning_points(profile: list[float]) -> list[int]:
    """The alternating lows and highs that are at least a swing apart."""
    swing = _SWING * (max(profile) - min(profile))
    turns: list[int] = []
    for t in range(len(profile) if swing > 0 else 0):
        if not turns:
            low, high = min(profile[: t + 1]), max(profile[: t + 1])
            if high - low >= swing:
                turns = sorted([profile.index(low), profile.index(high)])
            continue
        onward = (profile[t] - profile[turns[-1]]) * (1 if profile[turns[-1]] > profile[turns[-2]] else -1)
        if onward > 0:
            turns[-1] = t
        elif -onward >= swing:
            turns.append(t)
    return turns
