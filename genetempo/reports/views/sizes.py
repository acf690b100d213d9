"""How sizes are spread, on log-log axes: of modules, sets, or nodes' neighbourhoods."""

import numpy as np
import polars as pl

from genetempo.reports.blocks import Figure
from genetempo.reports.views.encoding import BLUE, number

_FEWEST = 10


def size_figures(sizes: np.ndarray, title: str, x_title: str, noun: str, *, fit: bool = False) -> list[Figure]:
    """No figure for a handful of sizes. Cumulative counts need no bins, and a power law is a straight line in them."""
    distinct, times = np.unique(sizes[sizes > 0], return_counts=True)
    if times.sum() < _FEWEST or len(distinct) < 2:
        return []
    rows = pl.DataFrame({"x": distinct, "y": times[::-1].cumsum()[::-1]})
    y_title = f"{noun.capitalize()} with at least as many"
    x, y = number("x", x_title, log=True), number("y", y_title, log=True)
    layers = [{"mark": {"type": "circle", "color": BLUE}, "encoding": {"x": x, "y": y}}]
    caption = "Both axes are logarithmic."
    return [Figure(title, caption, {"layer": layers}, rows, {"x": x_title, "y": y_title})]
