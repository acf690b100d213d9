"""Self-contained HTML reports, drawn from kinds alone."""

from genetempo.reports.methods import methods_text
from genetempo.reports.report import report_html
from genetempo.reports.section import Section

__all__ = ["Section", "methods_text", "report_html"]
