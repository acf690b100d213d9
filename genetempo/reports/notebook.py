"""Results and data sets in a notebook: the report's own figures, in a frame that needs no network."""

from html import escape

from genetempo.core.kinds import Kind
from genetempo.core.pipelines.study import Study
from genetempo.core.result import Result
from genetempo.reports.report import kind_html, report_of


def notebook_html(shown: Kind | Result | Study) -> str:
    page = kind_html(shown) if isinstance(shown, Kind) else report_of(shown)
    return (
        '<div style="height:640px;resize:vertical;overflow:hidden;padding-bottom:10px">'
        '<iframe title="genetempo figures" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:100%;border:0;background:#fff" srcdoc="{escape(page)}"></iframe></div>'
    )
