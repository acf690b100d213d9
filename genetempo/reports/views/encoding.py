"""The Vega-Lite pieces that figures share. `assets/theme.js` has their colours and type."""

from typing import Any

import polars as pl

from genetempo.reports.blocks import Spec

BLUE, VERMILION, GREY, INK = "#0072b2", "#d55e00", "#a9b1ba", "#1c2430"
DIVERGING = {"scheme": "redblue", "reverse": True, "domainMid": 0}
_DISTINCT_COLOURS = 8


def number(field: str, title: str | list[str] | None, *, log: bool = False, **more: Any) -> Spec:
    scale = {"type": "log", "nice": False, "padding": 8} if log else {"zero": False}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale} | more


def category(field: str, title: str | None, **more: Any) -> Spec:
    """In the order of the rows."""
    return {"field": field, "type": "nominal", "title": title, "sort": None} | more


def category_colour(values: pl.Series, title: str | None) -> Spec:
    """No palette has more than eight colours that everyone can tell apart, so more get a ramp."""
    many = values.n_unique() > _DISTINCT_COLOURS
    return category(values.name, title, sort={"field": values.name, "op": "min"}) | (
        {"scale": {"scheme": "viridis"}} if many else {}
    )


def ramp(title: str | list[str], scale: Spec) -> Spec:
    """For the field `color`. Left to itself, a legend rounds its ends: 0.67 to 4.33 would read as 1 to 4."""
    return number("color", title, scale=scale, legend={"format": ",.3~r"})
