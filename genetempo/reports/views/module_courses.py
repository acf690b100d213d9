"""Modules over time: members, centre and active window, and heat maps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from genetempo.core.ids import match_ids
from genetempo.core.kinds import Expression, Modules
from genetempo.core.preparation.profiles import Profiles
from genetempo.reports.blocks import Block, Context, Figure, Menu, Spec
from genetempo.reports.views import courses
from genetempo.reports.views.encoding import BLUE, INK, number

_PANELS, _PANELS_ACROSS, _HEAT_MAP_MODULES = 8, 4, 40
_MOST_CHOICES, _FEWEST_MEMBERS, _MOST_MEMBERS = 500, 12, 50
_BYTES_PER_VALUE = 2.2
_DOTTED: Spec = {"separator": " · ", "ignore_nulls": True}


class _Drawn(NamedTuple):
    """Modules in the order to show them, as z-scores."""

    centres: Profiles
    active: np.ndarray
    members: Profiles
    owners: np.ndarray


def course_blocks(modules: Modules, ranked: pl.DataFrame, context: Context) -> list[Block]:
    """`ranked` has each module's `row`, `heading` and `remark`, in the order to show them."""
    genes = _gene_course(modules, context)
    if len(points := modules.points if genes is None else genes.points) < 2 or points["time"].has_nulls():
        return []
    affordable = int(context.budget / 2 / _BYTES_PER_VALUE / len(points))
    shown = ranked.head(min(_MOST_CHOICES, max(_PANELS, affordable // _FEWEST_MEMBERS)))
    each = int(np.clip(affordable // len(shown), _FEWEST_MEMBERS, _MOST_MEMBERS))
    drawn = _standardise(modules, shown["row"].to_numpy(), genes, each)
    rows, caption = _rows(drawn), _caption(drawn, modules, each)
    series, blocks = min(len(drawn.centres.series), courses.MOST_SERIES), list[Block]()
    if series <= _PANELS_ACROSS:
        first = rows.filter(pl.col("choice") < (most := _PANELS if series < 3 else _PANELS // 2))
        heading = pl.concat_str(shown["heading"][first["choice"]], pl.col("series").replace("", None), **_DOTTED)
        first = first.with_columns(panel=heading + "\n" + shown["remark"][first["choice"]])
        title = "Module profiles" if len(modules) <= most else f"Profiles of the {most} leading modules"
        spec = courses.panels(drawn.centres, _layers(drawn), across=series)
        blocks.append(Figure(title, caption, spec, first, courses.COURSE_TIPS, wide=True))
    if len(shown) > 1:
        blocks.append(_centres(drawn.centres, len(modules)))
    rows = rows.with_columns(panel="series")
    profile = courses.panels(drawn.centres, _layers(drawn), across=series, height=220 if series < 3 else 130)
    figures = [Figure("Profile", caption, profile, rows, courses.COURSE_TIPS, wide=True)]
    if len(drawn.owners):
        spec = courses.heat_map(drawn.centres, "Gene", int(np.bincount(drawn.owners).max()), _only("member"))
        about = f"The same members, best first.{_sign_remark(modules)}{courses.columns_remark(drawn.centres)}"
        figures.append(Figure("Members", about, spec, rows, courses.COURSE_TIPS, wide=True))
    choices = shown.select(pl.concat_str("heading", pl.col("remark").replace("", None), **_DOTTED)).to_series()
    title = "Module" if len(shown) == len(modules) else f"Module (the leading {len(shown):,} of {len(modules):,})"
    return [*blocks, Menu(title, choices.to_list(), figures)]


def _gene_course(modules: Modules, context: Context) -> Profiles | None:
    """A profile for each of the modules' genes, at their points, from the first matrix that has them."""
    for expression in context.others(Expression):
        rows = match_ids(modules.genes, expression.genes)
        if (rows[modules.members] < 0).mean() > 0.5 or (logs := courses.on_log_scale(expression)) is None:
            continue
        if (course := courses.mean_course(logs)) is None:
            continue
        points = modules.points if len(modules.points) else course.points
        places = {point: place for place, point in enumerate(course.points.select("series", "time").rows())}
        columns = np.array([places.get(point, -1) for point in points.select("series", "time").rows()])
        if columns.min() >= 0:
            values = course.values[np.ix_(rows, columns)]
            values[rows < 0] = np.nan
            return courses.on_the_clock(Profiles(context.names.labels(modules.genes), values, points, course.time_unit))
    return None


def _standardise(modules: Modules, chosen: np.ndarray, genes: Profiles | None, each: int) -> _Drawn:
    own = courses.on_the_clock(
        Profiles(modules.ids[chosen], modules.profiles[chosen], modules.points, modules.time_unit)
    )
    if genes is None:
        nobody = np.empty(0, int)
        return _Drawn(courses.standardised(own), modules.active[chosen], own.take_genes(nobody), nobody)
    # If the algorithm set each series' level aside, members need not share it.
    by_series = all(np.allclose(own.values[:, part].mean(axis=1), 0, atol=1e-4) for part in own.series)
    genes = courses.standardised(genes, by_series=by_series and bool(own.series))
    signs = np.where(modules.scores < 0, -1.0, 1.0)[:, None]
    spans = [np.arange(modules.offsets[row], modules.offsets[row + 1]) for row in chosen]
    means = [courses.row_means((genes.values[modules.members[span]] * signs[span]).T)[:, 0] for span in spans]
    # An even spread of the ranking, since the best members alone would flatter the module.
    picks = [span[np.linspace(0, len(span) - 1, min(each, len(span))).round().astype(int)] for span in spans]
    members = genes.take_genes(modules.members[picked := np.concatenate(picks)])
    return _Drawn(
        replace(genes, genes=own.genes, values=np.array(means)),
        modules.active[chosen] if own.series else np.ones((len(chosen), len(genes.points)), bool),
        replace(members, values=members.values * signs[picked]),
        np.repeat(np.arange(len(chosen)), [len(pick) for pick in picks]),
    )


def _rows(drawn: _Drawn) -> pl.DataFrame:
    parts = {
        "centre": courses.course_rows(drawn.centres, choice=pl.Series(np.arange(len(drawn.active)))),
        "member": courses.course_rows(drawn.members, choice=pl.Series(drawn.owners)),
        "window": _windows(drawn),
    }
    rows = pl.concat([rows.with_columns(part=pl.lit(part)) for part, rows in parts.items()], how="diagonal_relaxed")
    names = pl.Enum(rows["series"].unique(maintain_order=True))
    return rows.with_columns(order=pl.col("choice") * courses.MOST_SERIES + pl.col("series").cast(names).to_physical())


def _windows(drawn: _Drawn) -> pl.DataFrame:
    """Each run of active points, widened halfway to its neighbours so that a single point shows."""
    points, found = drawn.centres.points, []
    for part in [] if drawn.active.all() else drawn.centres.series[: courses.MOST_SERIES]:
        times = points["time"].to_numpy()[part]
        bounds = np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1]]
        owners, edges = np.nonzero(np.diff(drawn.active[:, part], axis=1, prepend=False, append=False))
        runs = zip(owners[::2].tolist(), bounds[edges[::2]].tolist(), bounds[edges[1::2]].tolist(), strict=True)
        found += [(owner, points["series"][part.start] or "", [start], end, [0.0]) for owner, start, end in runs]
    numbers = pl.List(pl.Float64)
    schema = {"choice": pl.Int64, "series": pl.String, "time": numbers, "end": pl.Float64, "value": numbers}
    return pl.DataFrame(found, schema, orient="row")  # type: ignore[arg-type]


def _only(part: str) -> Spec:
    return {"filter": {"field": "part", "equal": part}}


def _layers(drawn: _Drawn) -> list[Spec]:
    time = courses.TIME_AXIS
    line = {"x": time, "y": number("value", courses.Z_TITLE, axis={"tickCount": 4})}
    parts = {
        "window": ({"type": "rect", "color": "#fdf4d9", "tooltip": None}, {"x": time, "x2": {"field": "end"}}),
        "member": (
            {"type": "line", "color": BLUE, "opacity": 0.28, "strokeWidth": 0.8},
            line | {"detail": {"field": "label"}},
        ),
        "centre": ({"type": "line", "color": INK, "strokeWidth": 2, "point": {"color": INK, "size": 12}}, line),
    }
    return [{"transform": [_only(part)], "mark": mark, "encoding": axes} for part, (mark, axes) in parts.items()]


def _caption(drawn: _Drawn, modules: Modules, each: int) -> str:
    text = "The black line is the module's mean profile, standardised."
    if len(drawn.owners):
        text = f"Blue lines are up to {each} members, from the best to the worst. The black line is the mean of all."
        text += _sign_remark(modules)
    text += "" if drawn.active.all() else " Shading marks the times when the module is active."
    return text + courses.series_remark(drawn.centres)


def _sign_remark(modules: Modules) -> str:
    return " Members with a negative score are drawn upside down." if (modules.scores < 0).any() else ""


def _centres(centres: Profiles, total: int) -> Figure:
    first = centres.take_genes(np.arange(min(_HEAT_MAP_MODULES, len(centres.genes))))
    which = "each module" if len(first.genes) == total else f"each of the {len(first.genes)} leading modules"
    return Figure(
        "Heat map of modules",
        f"The mean profile of {which}, ordered by its peak.{courses.columns_remark(first)}",
        courses.heat_map(first, "Module", len(first.genes)),
        courses.course_rows(courses.by_peak(first)),
        courses.COURSE_TIPS,
        wide=True,
    )
