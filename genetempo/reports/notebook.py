"""Results and data sets in a notebook: the report's own figures, in a frame that needs no network."""

from html import escape

from genetempo.core.kinds import Kind
from genetempo.core.pipelines.study import Study
from genetempo.core.result import Result
from genetempo.reports.report import kind_html, report_html
from genetempo.reports.section import Section


def notebook_html(shown: Kind | Result | Study) -> str:
    if isinstance(shown, Kind):
        page = kind_html(shown)
    elif isinstance(shown, Study):
        steps = [Section(step.provenance, step.inputs, step.outputs, name) for name, step in shown.results.items()]
        page = report_html(steps, title=shown.title, problems=shown.problems, n_sections=len(shown.results))
    else:
        page = report_html([Section(shown.provenance, shown.inputs, shown.outputs)])
    return (
        '<div style="height:640px;resize:vertical;overflow:hidden;padding-bottom:10px">'
        '<iframe title="genetempo figures" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:100%;border:0;background:#fff" srcdoc="{escape(page)}"></iframe></div>'
    )
