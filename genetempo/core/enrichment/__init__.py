"""Testing gene sets for over-representation."""

TITLE = "Enrichment"
ALGORITHMS = {"enrich": "enrich"}
