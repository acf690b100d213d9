"""Times are kept in hours, but a figure reads best in the unit that the experiment was planned in."""

from typing import NamedTuple

import polars as pl

_LONGEST_IN_MINUTES, _SHORTEST_IN_DAYS = 12, 240  # hours


class Clock(NamedTuple):
    unit: str | None
    factor: float = 1

    @property
    def title(self) -> str:
        return f"Time ({self.unit})" if self.unit else "Time"

    def shown(self, times: pl.Series) -> pl.Series:
        return times if self.factor == 1 else (times * self.factor).round(2)


def clock_for(times: pl.Series, unit: str | None) -> Clock:
    """Minutes for a short course that is not in half hours, and days for a long one that is in whole days."""
    if unit != "h" or (hours := times.drop_nulls().cast(pl.Float64)).is_empty():
        return Clock(unit)
    if (hours.abs() <= _LONGEST_IN_MINUTES).all() and _are_whole(hours * 60) and not _are_whole(hours * 2):
        return Clock("min", 60)
    if (hours.abs() > _SHORTEST_IN_DAYS).any() and _are_whole(hours / 24):
        return Clock("d", 1 / 24)
    return Clock(unit)


def _are_whole(values: pl.Series) -> bool:
    return ((values - values.round()).abs() < 1e-3).all()
