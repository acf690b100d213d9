"""The scripts and styles that a report carries, and the policy that lets nothing else run."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_ASSETS = files(__package__) / "assets"
_SCRIPTS = ("dom", "data", "save", "theme", "figure", "graph_layout", "graph_svg", "graph", "listing", "menu", "main")
_NOTICE = "/* Vega, Vega-Lite (BSD-3-Clause), D3 (ISC) and Cytoscape.js (MIT): the licences follow the scripts. */\n"


class Inline(NamedTuple):
    style: str
    scripts: list[str]
    policy: str
    licences: str


@cache
def inline(*, graphs: bool) -> Inline:
    """Cytoscape.js comes along only if there are `graphs` to draw."""
    libraries = [_NOTICE + _read(f"vendor/{name}.min.js") for name in (("charts", "graphs") if graphs else ("charts",))]
    scripts = [*libraries, "\n".join(['"use strict";', *(_read(f"{name}.js") for name in _SCRIPTS)])]
    style = _read("base.css") + _read("report.css")
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hash, scripts))}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return Inline(style, scripts, policy, _read("vendor/LICENSES.txt"))


def _read(name: str) -> str:
    return _ASSETS.joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
