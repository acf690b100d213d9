"""One view for each kind."""

from collections.abc import Callable
from typing import Any

from genetempo.core.errors import count
from genetempo.core.kinds import Expression, Kind
from genetempo.reports.blocks import Context, Listing, View
from genetempo.reports.views.expression import expression_view, matrix_in_words
from genetempo.reports.views.modules import modules_view, sets_view
from genetempo.reports.views.network import network_view
from genetempo.reports.views.table import table_view

_VIEWS: dict[str, Callable[[Any, Context], View]] = {
    "expression": expression_view,
    "gene_sets": sets_view,
    "modules": modules_view,
    "network": network_view,
    "table": table_view,
}
_COUNTED = {
    "network": ("node", "edge"),
    "ontology": ("term", "link"),
    "gene_sets": ("set", "gene"),
    "modules": ("module", "gene"),
}


def in_words(data: Kind) -> str:
    """What an input holds."""
    if isinstance(data, Expression):
        return matrix_in_words(data)
    return ", ".join(map(count, data.description.shape, _COUNTED.get(data.kind, ("row", "column"))))


def view_of(data: Kind, context: Context) -> View:
    if data.kind in _VIEWS:
        return _VIEWS[data.kind](data, context)
    return View(None, [Listing(context.title, data.to_frame(), context.budget)])
