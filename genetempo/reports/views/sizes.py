"""How sizes are spread, on log-log axes: of modules, sets, or nodes' neighbourhoods."""

import numpy as np
import polars as pl

from genetempo.core.kinds import Table
from genetempo.reports.blocks import Block, Context, Figure
from genetempo.reports.views.charts import chart_blocks
from genetempo.reports.views.encoding import BLUE, number

_FEWEST = 10


def module_sizes(sizes: np.ndarray, context: Context) -> list[Block]:
    """With the fitted power law, as the clustering methods draw it. Nothing if the job has drawn that itself."""
    if len(sizes) < _FEWEST or any("fitted_share" in table.frame.columns for table in context.others(Table)):
        return []
    # Imported late: they load numba, which most reports do without.
    from genetempo.core.clustering.power_law import fit_power_law
    from genetempo.core.clustering.quality import size_distribution

    sizes = sizes[sizes > 0]
    return chart_blocks(size_distribution(sizes, fit_power_law(sizes, np.random.default_rng(0))), context.budget)


def size_figures(sizes: np.ndarray, title: str, x_title: str, noun: str) -> list[Figure]:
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
