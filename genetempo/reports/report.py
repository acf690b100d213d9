"""Put a report together."""

from collections.abc import Iterable, Mapping, Sequence
from operator import length_hint
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from genetempo.core.journal import Note
from genetempo.core.kinds import Expression, Kind, Modules, Network, items_of
from genetempo.core.result import Provenance, Result
from genetempo.reports.blocks import Context
from genetempo.reports.gene_names import GeneNames
from genetempo.reports.inline import inline
from genetempo.reports.methods import methods_paragraphs, purpose, references
from genetempo.reports.payload import Payload
from genetempo.reports.section import Section, is_split
from genetempo.reports.views import in_words, view_of

if TYPE_CHECKING:
    from genetempo.core.pipelines.study import Study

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


class _Given(NamedTuple):
    """An input that no step made."""

    name: str
    holds: str
    notes: list[Note]


def report_html(
    sections: Iterable[Section], *, title: str | None = None, problems: Sequence[str] = (), n_sections: int = 0
) -> str:
    """The report of one job, or of a study's steps. `problems` are the steps that failed or were skipped.

    Sections are read one at a time. If they come from a generator, `n_sections` lets them share the room evenly.
    """
    payload, names, steps, runs = Payload(), GeneNames(), list[_Step](), list[tuple[str, Provenance]]()
    given, seen = list[_Given](), set[str]()
    expected = n_sections or length_hint(sections, _USUAL_STEPS)
    for section in sections:
        sharing = max(expected - len(runs), 1) if section.name or runs else 1
        runs.append((section.name, run := section.provenance))
        given += _newly_given(section, seen)
        if not is_split(section.name, run):
            budget = max((_REPORT_BYTES - payload.size) // sharing, _LEAST_BYTES)
            outputs = _outputs(section.outputs, section.inputs, budget, payload, names)
            steps.append(_Step(section.name or run.algorithm, run, purpose(run), outputs))
        del section  # before the next is loaded
    study = len(runs) != 1 or not steps
    title = title or ("Study" if study else steps[0].purpose.rstrip(".") or steps[0].name)
    methods = {"methods": methods_paragraphs(runs), "references": references(run for _, run in runs)}
    failed = not all(" was skipped." in problem for problem in problems)  # leaving out an optional input is no fault
    layout = {"study": study, "failed": failed, "few": len(steps) <= _FEW_STEPS, "opened": _first_pictured(steps)}
    return _render(
        "report.html", payload, title=title, problems=problems, given=given, steps=steps, **layout, **methods
    )


def report_of(done: "Result | Study") -> str:
    if isinstance(done, Result):
        return report_html([Section.of(done)])
    sections = [Section.of(result, name) for name, result in done.results.items()]
    return report_html(sections, title=done.title, problems=done.problems)


def kind_html(data: Kind) -> str:
    """The figures and table of one data set."""
    payload = Payload()
    (output,) = _outputs({data.kind: data}, {}, _REPORT_BYTES // 4, payload, GeneNames())
    return _render("kind.html", payload, title=output.title, output=output)


def _newly_given(section: Section, seen: set[str]) -> list[_Given]:
    """The section's inputs that no earlier one read or made. Their digests join those `seen`."""
    found, run = [], section.provenance
    _, bracket, repeat = ("" if is_split(section.name, run) else section.name).partition("[")
    for name, digests in run.inputs.items():
        for digest, data in zip(items_of(digests), items_of(section.inputs.get(name, [])), strict=False):
            if digest not in seen:  # a repeat's own matrix is a file of a list
                label = name + (bracket + repeat) * isinstance(data, Expression)
                found.append(_Given(label, in_words(data), data.notes))
            seen.add(digest)
    seen.update(run.outputs.values())
    return found


def _first_pictured(steps: list[_Step]) -> _Step | None:
    found = (step for kind in _PICTURED for step in steps if any(o.kind == kind and o.blocks for o in step.outputs))
    return next(found, None)


def _outputs(
    outputs: Mapping[str, Kind], inputs: Mapping[str, Any], budget: int, payload: Payload, names: GeneNames
) -> list[_Output]:
    names.learn(data for value in (*outputs.values(), *inputs.values()) for data in items_of(value))
    drawn, limit = [], payload.size + budget
    shares = [_PICTURED_SHARES if data.kind in _PICTURED else 1 for data in outputs.values()]
    for place, (name, data) in enumerate(outputs.items()):
        share = max((limit - payload.size) * shares[place] // sum(shares[place:]), budget // 20)
        context = Context(name, share, outputs, inputs, names)
        view = view_of(data, context)
        leaders = [] if view.leaders is None else view.leaders.to_dicts()
        blocks = [payload.add(block) for block in view.blocks]
        drawn.append(_Output(data.kind, context.title, view.finding, leaders, blocks))
    return drawn


def _render(template: str, payload: Payload, **values: Any) -> str:
    graphs = any(block["sort"] == "graph" for block in payload.blocks)
    return _TEMPLATES.get_template(template).render(inline=inline(graphs=graphs), payload=payload.text(), **values)
