"""The `module_summary` table that goes with every set of modules."""

from typing import Any

import numpy as np
import polars as pl

from genetempo.core.kinds import Modules, Table
from genetempo.core.preparation.profiles import series_slices

_SWING = 0.4  # of the profile's range: smaller moves are noise
_SCHEMA = {"start": pl.Float64, "end": pl.Float64, "shape": pl.String, "peak_time": pl.Float64, "windows": pl.String}


def module_ids(count: int) -> pl.Series:
    """M1..M9, or M01..M50: padded, so that they sort as text."""
    return pl.Series([f"M{number:0{len(str(count))}}" for number in range(1, count + 1)], dtype=pl.String)


def summarise(modules: Modules, enrichment: Table | None, **columns: Any) -> Table:
    """A row per module: its size, times and shape, the algorithm's own `columns`, and its best term."""
    series = [(modules.points["series"][part.start], part) for part in series_slices(modules.points)]
    times = modules.points["time"].to_numpy()
    rows = [_in_time(series, times, *module) for module in zip(modules.profiles, modules.active, strict=True)]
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


def _in_time(
    series: list[tuple[str | None, slice]], times: np.ndarray, profile: np.ndarray, active: np.ndarray
) -> tuple[Any, ...]:
    live = [(name, part) for name, part in series if active[part].any()]
    if not live:  # the samples had no times
        return (None,) * len(_SCHEMA)
    windows = "; ".join((f"{name}: " if name else "") + _runs(times[part], active[part]) for name, part in live)
    _, strongest = max(live, key=lambda item: np.ptp(profile[item[1]][active[item[1]]]))
    first, last = strongest.start + np.flatnonzero(active[strongest])[[0, -1]]
    # A plateau has a shape only against what comes before and after it: its neighbours, or a ratio's reference.
    before, stop = max(first - 1, strongest.start), min(last + 2, strongest.stop)
    seen = profile[before:stop]
    from_zero = int(first == strongest.start and seen.min() * seen.max() > 0)
    origin = before - from_zero
    shape, peak = shape_of(np.pad(seen, (from_zero, 0)), origin - strongest.start, strongest.stop - strongest.start)
    return times[active].min(), times[active].max(), shape, times[np.clip(origin + peak, first, last)], windows


def _runs(times: np.ndarray, active: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(f"{times[a]:g}" if b == a + 1 else f"{times[a]:g} to {times[b - 1]:g}" for a, b in edges)


def shape_of(profile: np.ndarray, offset: int, length: int) -> tuple[str, int]:
    """Name a profile's shape, and find its peak or dip. It starts `offset` points into a series of `length`."""
    turns = _turning_points(profile)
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


def _turning_points(profile: np.ndarray) -> list[int]:
    """The alternating lows and highs that are at least a swing apart."""
    swing = _SWING * np.ptp(profile)
    turns: list[int] = []
    for t in range(len(profile) if swing > 0 else 0):
        if not turns:
            if np.ptp(profile[: t + 1]) >= swing:
                turns = sorted([int(np.argmin(profile[: t + 1])), int(np.argmax(profile[: t + 1]))])
            continue
        onward = (profile[t] - profile[turns[-1]]) * np.sign(profile[turns[-1]] - profile[turns[-2]])
        if onward > 0:
            turns[-1] = t
        elif -onward >= swing:
            turns.append(t)
    return turns
