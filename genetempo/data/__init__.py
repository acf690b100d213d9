"""The bundled example. Its origin and licence are in CREDITS.md, beside it."""

from pathlib import Path

YEAST_COURSE = Path(__file__).parent / "yeast_cell_cycle" / "cdc15.tsv.gz"
YEAST_GO = YEAST_COURSE.with_name("go.gmt.gz")
