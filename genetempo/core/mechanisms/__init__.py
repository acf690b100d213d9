"""How a regulatory network acts: its protein regulators, its active edges and its physical paths."""

TITLE = "Proteins and subnetworks"
ALGORITHMS: dict[str, str] = {}
