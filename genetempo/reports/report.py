"""Put a report together."""

from collections.abc import Iterable, Sequence

from jinja2 import Environment, PackageLoader

from genetempo.reports.methods import methods_paragraphs, references
from genetempo.reports.section import Section

_TEMPLATES = Environment(loader=PackageLoader(__package__), autoescape=True)


def report_html(sections: Iterable[Section], *, title: str | None = None, problems: Sequence[str] = ()) -> str:
    """The report of one job, or of a study's steps. `problems` are the steps that failed or were skipped."""
    steps = [section.provenance for section in sections]
    return _TEMPLATES.get_template("report.html").render(
        title=title or "genetempo report",
        problems=problems,
        steps=steps,
        methods=methods_paragraphs(steps),
        references=references(steps),
    )
