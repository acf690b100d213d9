"""The methods paragraph, for pasting into a paper."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from genetempo.core.catalogue import CATALOGUE, find
from genetempo.core.errors import clip
from genetempo.core.result import Provenance
from genetempo.reports.section import is_split

_PACKAGES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba", "polars": "Polars"}


def methods_text(provenance: Provenance) -> str:
    """What was done, with what, and whom to cite, as plain text."""
    text = " ".join(methods_paragraphs([("", provenance)]))
    return "\n\n".join([text, *references([provenance])])


def methods_paragraphs(runs: Sequence[tuple[str, Provenance]]) -> list[str]:
    """From each run with its name: a paragraph for each step, whatever its repeats, and one for the software."""
    steps: dict[tuple[str, str], dict[str, Provenance]] = {}
    for name, run in runs:
        if not is_split(name, run):
            step, _, repeat = name.partition("[")
            steps.setdefault((step, run.algorithm), {})[repeat.removesuffix("]")] = run
    return [*map(_paragraph, steps.values()), *dict.fromkeys(_software(run) for _, run in runs)]


def references(steps: Iterable[Provenance]) -> list[str]:
    return sorted({citation for step in steps for citation in step.citations})


def purpose(provenance: Provenance) -> str:
    """The first line of the algorithm's docstring. A stored result may outlive its algorithm."""
    return find(provenance.algorithm).summary.replace("`", "") if provenance.algorithm in CATALOGUE else ""


def _setting(value: Any) -> str:
    """A parameter's value, in words."""
    if isinstance(value, list):
        return f"[{clip(', '.join(map(_setting, value)), 200)}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else clip(str(value), 200)


def _paragraph(repeats: dict[str, Provenance]) -> str:
    runs = list(repeats.values())
    first, aim = runs[0], purpose(runs[0]).rstrip(".")
    cited = "; ".join([f"version {first.algorithm_version}", *map(_author_year, first.citations)])
    opening = f"We ran genetempo's {first.algorithm} ({cited})"
    sentences = [f"{opening} to {aim[0].lower()}{aim[1:]}." if aim else f"{opening}."]
    if any(repeats):
        sentences.append(f"It ran separately for each of: {clip('; '.join(repeats), 1000)}.")
    settings = []
    for name in first.params:
        values = dict.fromkeys(_setting(run.params[name]) for run in runs if run.params.get(name) not in (None, []))
        if values:
            settings.append(f"{name} = {' or '.join(values)}")
    if settings:
        sentences.append(f"Parameters were {', '.join(settings)}.")
    sentences += [note.message for note in first.notes if not note.caution and all(note in run.notes for run in runs)]
    return " ".join(sentences)


def _software(step: Provenance) -> str:
    versions = dict(step.versions)
    own = versions.pop("genetempo", "")
    others = ", ".join(f"{_PACKAGES.get(name, name)} {number}" for name, number in versions.items())
    return f"The software was genetempo {own}, with {others}."


def _author_year(citation: str) -> str:
    """`Meng J, Gao SJ, Huang Y (2009). ...` is cited as `Meng et al. 2009`."""
    if not (found := re.match(r"(.+?) \((\d{4})\)", citation)):
        return citation
    names = [author.rpartition(" ")[0] or author for author in found[1].split(", ")]
    return f"{' and '.join(names) if len(names) < 3 else names[0] + ' et al.'} {found[2]}"
