"""A Vega-Lite specification for each mark that a chart can declare."""

import polars as pl

from genetempo.core.kinds import Chart
from genetempo.reports.blocks import Spec
from genetempo.reports.views.encoding import (
    BLUE,
    DIVERGING,
    GREY,
    INK,
    VERMILION,
    category,
    category_colour,
    number,
    ramp,
)
from genetempo.reports.wording import words

_FEW_VALUES, _LABELLED, _SHAPES, _LONGEST_FLAT = 10, 10, 6, 10
_ROUNDED = {"format": ".4~r", "formatType": "number"}
_MARKED = {"filter": {"field": "marked", "equal": True}}


def spec_for(chart: Chart, rows: pl.DataFrame) -> tuple[Spec, bool]:
    """The specification, and whether it needs the page's full width."""
    draw = {"line": _line, "point": _points, "bar": _bars, "heatmap": _cells, "dots": _dots}[chart["mark"]]
    spec = draw(chart, rows)
    for axis in "xy":
        if (value := chart.get(f"{axis}_rule")) is not None:
            spec["layer"].append(_rule(**{axis: value}))
    if chart.get("diagonal"):
        low, high = _common_range(chart, rows)
        spec["layer"].append(_rule(x=low, y=low, x2=high, y2=high))
        spec["usermeta"] = {"widest": 330 if _colour(chart, rows).get("value") else 430}
    many_names = not rows["x"].dtype.is_numeric() and rows["x"].n_unique() > 2 * _FEW_VALUES
    return spec, chart["mark"] == "dots" or many_names


def marks_remark(chart: Chart, rows: pl.DataFrame) -> str:
    """What rings and dashed lines mean, for a chart that has no caption to say so."""
    rules = [f"{title_of(chart, axis)} = {at:.3g}" for axis in "xy" if (at := chart.get(f"{axis}_rule")) is not None]
    rules += ["equal values"] * chart.get("diagonal", False)
    remarks = [f"Dashed: {'; '.join(rules)}."] * bool(rules)
    if chart["mark"] in ("line", "point") and _few_marked(rows):
        quality = title_of(chart, "marked").lower()
        remarks.append(f"Ringed: {quality}." if rows["marked"].any() else f"No point is {quality}.")
    return " ".join(remarks)


def _rule(**ends: object) -> Spec:
    mark = {"type": "rule", "color": INK, "strokeDash": [4, 3], "tooltip": None}
    return {"data": {"values": [{}]}, "mark": mark, "encoding": {end: {"datum": at} for end, at in ends.items()}}


def _common_range(chart: Chart, rows: pl.DataFrame) -> tuple[float, float]:
    values = rows.select("x", "y").to_numpy()
    low, high = float(0 if chart.get("origin") else values.min()), float(values.max())
    margin = 0.08 * (high - low or 1)
    return low if chart.get("origin") else low - margin, high + margin


def title_of(chart: Chart, part: str) -> str:
    return str(chart.get(f"{part}_title") or words(str(chart.get(part, ""))))


def _axis(chart: Chart, rows: pl.DataFrame, axis: str) -> Spec:
    if not rows[axis].dtype.is_numeric():
        return _names(chart, rows, axis)
    log = bool(chart.get(f"{axis}_log"))
    style: Spec = {"tickMinStep": 1} if rows[axis].dtype.is_integer() and not log else {}
    if (rows[axis].abs() >= 1e5).any():
        style["format"] = "~s"
    elif (rows[axis].abs() < 1e-3).all():
        style["format"] = "~e"
    elif rows[axis].n_unique() == 1:
        style["format"] = ".4~r"
    scale: Spec = {"scale": {"zero": True}} if chart.get("origin") and not log else {}
    if chart.get("diagonal"):
        scale = {"scale": {"domain": _common_range(chart, rows), "nice": False}}
    return number(axis, title_of(chart, axis), log=log, axis=style, **scale)


def _names(chart: Chart, rows: pl.DataFrame, axis: str) -> Spec:
    """An axis of categories. Numbers run in order, upwards."""
    values = rows[axis].unique()
    style: Spec = {"ticks": False, "labelPadding": 6}
    if values.dtype.is_float():
        style |= {"format": ".3~g", "formatType": "number"}
    if axis == "x":
        longest = max(len(f"{value:.3g}" if isinstance(value, float) else str(value)) for value in values)
        tight = f"width / {len(values)} < {7 * longest + 2}"
        if longest > _LONGEST_FLAT:  # turned only once the chart has been fitted, they would be cut off
            tight = "true"
        turned = {"labelAngle": (-90, 0), "labelAlign": ("right", "center"), "labelBaseline": ("middle", "top")}
        style |= {key: {"expr": f"{tight} ? {up!r} : {flat!r}"} for key, (up, flat) in turned.items()}
        style["labelOverlap"] = True
    order = ("descending" if axis == "y" else "ascending") if values.dtype.is_numeric() else None
    return category(axis, title_of(chart, axis), axis=style, sort=order)


def _colour(chart: Chart, rows: pl.DataFrame) -> Spec:
    if "color" not in rows.columns or (rows["color"].n_unique() == 1 and rows["color"].dtype != pl.Boolean):
        return {"value": BLUE}
    values, title = rows["color"], title_of(chart, "color") or None
    if values.dtype == pl.Boolean:
        return _yes_or_no("color", title)
    if not values.dtype.is_numeric():
        return category_colour(values, title) | ({} if "color" in chart else {"sort": None})
    scale = {"scheme": {"name": "viridis", "extent": [0, 0.92]}}
    if values.n_unique() <= _FEW_VALUES or chart["mark"] == "line":
        return {"field": "color", "type": "ordinal", "title": title, "scale": scale, "legend": _ROUNDED}
    return ramp(title or "", scale)


def _yes_or_no(field: str, title: str | None) -> Spec:
    scale = {"domain": [True, False], "range": [BLUE, GREY]}
    return category(field, title, scale=scale, legend={"labelExpr": "datum.value ? 'yes' : 'no'"})


def _sizes(chart: Chart, rows: pl.DataFrame) -> Spec:
    legend = {"symbolFillColor": GREY, "tickCount": 4, "tickMinStep": int(rows["size"].dtype.is_integer())}
    return number("size", title_of(chart, "size"), scale={"range": [24, 240], "zero": False}, legend=legend)


def _error_bars(rows: pl.DataFrame, encoding: Spec) -> list[Spec]:
    if "y_error" not in rows.columns:
        return []
    ends = [{"calculate": f"datum.y {sign} datum.y_error", "as": end} for sign, end in (("-", "low"), ("+", "high"))]
    if encoding["y"]["scale"].get("type") == "log":
        ends.append({"calculate": "datum.low > 0 ? datum.low : datum.y", "as": "low"})
    span = {"y": encoding["y"] | {"field": "low"}, "y2": {"field": "high"}}
    return [{"transform": ends, "mark": {"type": "rule", "opacity": 0.5}, "encoding": encoding | span}]


def _rings(rows: pl.DataFrame, place: Spec) -> list[Spec]:
    mark = {"type": "point", "size": 170, "color": VERMILION, "strokeWidth": 1.8, "opacity": 1}
    return [{"transform": [_MARKED], "mark": mark, "encoding": place}] if _few_marked(rows) else []


def _few_marked(rows: pl.DataFrame) -> bool:
    """Many rings would point out nothing."""
    if "marked" not in rows.columns:
        return False
    marked = pl.col("marked").sum()
    return rows.select((marked.over("choice") if "choice" in rows.columns else marked).max()).item() <= _LABELLED


def _line(chart: Chart, rows: pl.DataFrame) -> Spec:
    place = {axis: _axis(chart, rows, axis) for axis in "xy"}
    encoding = place | {"color": _colour(chart, rows)}
    dotted = rows["x"].n_unique() <= 40
    line = {"mark": {"type": "line", "point": {"size": 26} if dotted else "transparent"}, "encoding": encoding}
    return {"layer": [*_error_bars(rows, encoding), line, *_rings(rows, place)]}


def _points(chart: Chart, rows: pl.DataFrame) -> Spec:
    place = {axis: _axis(chart, rows, axis) for axis in "xy"}
    for axis in place.values():
        if "scale" in axis and not chart.get("origin") and not chart.get("diagonal"):
            axis["scale"] |= {"padding": 10, "nice": False}
    encoding = place | {"color": _colour(chart, rows)}
    if "marked" in rows.columns and "color" not in rows.columns and not _few_marked(rows):
        encoding["color"] = _yes_or_no("marked", title_of(chart, "marked"))
    looks = dict(encoding)
    if "shape" in rows.columns and 1 < rows["shape"].n_unique() <= _SHAPES:
        looks["shape"] = category("shape", title_of(chart, "shape"))
    if "size" in rows.columns:
        looks["size"] = _sizes(chart, rows)
    crowded = len(rows) > 300
    mark = {"type": "point", "filled": True, "size": 12 if crowded else 60, "opacity": 0.6 if crowded else 0.85}
    mark["invalid"] = "show"  # a point with no value for its colour is grey, not lost
    layers = [*_error_bars(rows, encoding), {"mark": mark, "encoding": looks}, *_rings(rows, place)]
    if "label" in rows.columns and (len(rows) <= _LABELLED or _few_marked(rows)):
        left = "scale('x', datum.x) < width / 2"  # a label points away from the nearer edge
        side = {"align": {"expr": f"{left} ? 'left' : 'right'"}, "dx": {"expr": f"{left} ? 10 : -10"}}
        text = {"type": "text", "fontSize": 10, "color": INK, "limit": 140} | side
        only = [_MARKED] if len(rows) > _LABELLED else []
        layers.append({"transform": only, "mark": text, "encoding": place | {"text": {"field": "label"}}})
    return {"layer": layers}


def _height(rows: pl.DataFrame, step: int) -> int:
    """Room for each name on the vertical axis, in the longest of a menu's charts."""
    names = pl.col("y").n_unique()
    return step * rows.select((names.over("choice") if "choice" in rows.columns else names).max()).item()


def _bars(chart: Chart, rows: pl.DataFrame) -> Spec:
    length = _axis(chart, rows, "x") | {"stack": None}
    length["scale"] = {"type": "symlog"} if chart.get("x_log") else {"zero": True}
    encoding = {"x": length, "y": _names(chart, rows, "y") | {"sort": None}, "color": _colour(chart, rows)}
    grouped = "color" in rows.columns and "choice" not in rows.columns and rows["y"].is_duplicated().any()
    if grouped:
        encoding["yOffset"] = category("color", None)
    return {
        "layer": [{"mark": "bar", "encoding": encoding}],
        "height": 9 * len(rows) + 40 if grouped else max(_height(rows, 17), 120),
    }


def _cells(chart: Chart, rows: pl.DataFrame) -> Spec:
    place, values = {axis: _names(chart, rows, axis) for axis in "xy"}, rows["color"]
    colour = _colour(chart, rows)
    if values.dtype.is_numeric():
        signed = (values < 0).any() and (values > 0).any()
        reach = float(values.abs().to_numpy().max())  # so that a small fall is not as dark as a large rise
        scale = DIVERGING | {"domain": [-reach, reach]} if signed else {"scheme": "viridis"}
        colour = ramp(title_of(chart, "color"), scale)
    layers = [{"mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5}, "encoding": place | {"color": colour}}]
    if "marked" in rows.columns:
        outline = {"type": "rect", "filled": False, "stroke": VERMILION, "strokeWidth": 3}
        layers.append({"transform": [_MARKED], "mark": outline, "encoding": place})
    height = _height(rows, max(12, min(40, 260 // rows["y"].n_unique())))
    return {"layer": layers, "height": height, "usermeta": {"widest": 300 + 50 * rows["x"].n_unique()}}


def _dots(chart: Chart, rows: pl.DataFrame) -> Spec:
    encoding = {axis: _names(chart, rows, axis) for axis in "xy"}
    encoding["x"]["sort"] = {"field": "order", "op": "min"}
    for axis in encoding.values():
        axis["axis"] |= {"grid": True, "labelOverlap": False}
    encoding["y"]["title"] = None
    encoding["color"] = ramp(title_of(chart, "color"), {"scheme": {"name": "viridis", "extent": [0.9, 0]}})
    if "size" in rows.columns:
        encoding["size"] = _sizes(chart, rows)
    layer = {"mark": {"type": "circle", "opacity": 1}, "encoding": encoding}
    return {
        "layer": [layer],
        "height": max(_height(rows, 19), 60),
        "usermeta": {"widest": 520 + 40 * rows["x"].n_unique()},
    }
