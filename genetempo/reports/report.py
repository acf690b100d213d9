"""Put a report together."""

from collections.abc import Iterable, Mapping, Sequence
from operator import length_hint
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from genetempo.core.journal import Note
from genetempo.core.kinds import Kind, Modules, Network, items_of
from genetempo.core.result import Provenance
from genetempo.reports.blocks import Context
from genetempo.reports.inline import inline
from genetempo.reports.methods import methods_paragraphs, purpose, references
from genetempo.reports.payload import Payload
from genetempo.reports.section import Section
from genetempo.reports.views import view_of

# For data; the scripts add 1.4 MB. A study's steps share what is left of it, but each gets the least.
_REPORT_BYTES, _LEAST_BYTES = 2_800_000, 20_000
_USUAL_STEPS, _FEW_STEPS = 12, 8
_PICTURED = (Modules.kind, Network.kind)  # what a reader looks at first, in that order
_PICTURED_SHARES = 4

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


class _Output(NamedTuple):
    kind: str
    title: str
    finding: str | None
    leaders: list[dict[str, str | None]]
    blocks: list[dict[str, Any]]


class _Step(NamedTuple):
    """What is kept of a section once it is drawn."""

    name: str
    provenance: Provenance
    purpose: str
    outputs: list[_Output]
    notes: list[tuple[str, Note]]
    """Each with the input whose reading it is about, if any."""


def report_html(
    sections: Iterable[Section], *, title: str | None = None, problems: Sequence[str] = (), n_sections: int = 0
) -> str:
    """The report of one job, or of a study's steps. `problems` are the steps that failed or were skipped.

    Sections are read one at a time. If they come from a generator, `n_sections` lets them share the room evenly.
    """
    payload, steps, runs = Payload(), list[_Step](), list[Provenance]()
    expected = n_sections or length_hint(sections, _USUAL_STEPS)
    for section in sections:
        sharing = max(expected - len(runs), 1) if section.name or runs else 1
        runs.append(section.provenance)
        if not _is_split(section):
            steps.append(_step(section, max((_REPORT_BYTES - payload.size) // sharing, _LEAST_BYTES), payload))
        del section  # before the next is loaded
    study = len(runs) != 1 or not steps
    title = title or ("Study" if study else steps[0].purpose.rstrip(".") or steps[0].name)
    methods = {"methods": methods_paragraphs(runs), "references": references(runs)}
    failed = not all(" was skipped." in problem for problem in problems)  # leaving out an optional input is no fault
    layout = {"study": study, "failed": failed, "few": len(steps) <= _FEW_STEPS, "opened": _first_pictured(steps)}
    return _render("report.html", payload, title=title, problems=problems, steps=steps, **layout, **methods)


def kind_html(data: Kind) -> str:
    """The figures and table of one data set."""
    payload = Payload()
    (output,) = _outputs({data.kind: data}, {}, _REPORT_BYTES // 4, payload)
    return _render("kind.html", payload, title=output.title, output=output)


def _is_split(section: Section) -> bool:
    """Whether it only hands a repeat its samples, as `expression[subject=1]` does. The methods still name it."""
    run = section.provenance
    return run.algorithm == "select_samples" and section.name.endswith("]") and not any(n.caution for n in run.notes)


def _first_pictured(steps: list[_Step]) -> _Step | None:
    found = (step for kind in _PICTURED for step in steps if any(o.kind == kind and o.blocks for o in step.outputs))
    return next(found, None)


def _step(section: Section, budget: int, payload: Payload) -> _Step:
    run, inputs = section.provenance, {name: value for name, value in section.inputs.items() if value is not None}
    outputs = _outputs(section.outputs, inputs, budget, payload)
    read = [(name, note) for name, value in inputs.items() for data in items_of(value) for note in data.notes]
    notes = [*(("", note) for note in run.notes), *dict.fromkeys(read)]
    return _Step(section.name or run.algorithm, run, purpose(run), outputs, notes)


def _outputs(
    outputs: Mapping[str, Kind], inputs: Mapping[str, Kind | list[Kind]], budget: int, payload: Payload
) -> list[_Output]:
    drawn, limit = [], payload.size + budget
    shares = [_PICTURED_SHARES if data.kind in _PICTURED else 1 for data in outputs.values()]
    for place, (name, data) in enumerate(outputs.items()):
        share = max((limit - payload.size) * shares[place] // sum(shares[place:]), budget // 20)
        context = Context(name, share, outputs, inputs)
        view = view_of(data, context)
        leaders = [] if view.leaders is None else view.leaders.to_dicts()
        blocks = [payload.add(block) for block in view.blocks]
        drawn.append(_Output(data.kind, context.title, view.finding, leaders, blocks))
    return drawn


def _render(template: str, payload: Payload, **values: Any) -> str:
    graphs = any(block["sort"] == "graph" for block in payload.blocks)
    return _TEMPLATES.get_template(template).render(inline=inline(graphs=graphs), payload=payload.text(), **values)
