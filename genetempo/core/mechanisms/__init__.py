"""How a regulatory network acts: its protein regulators, its active edges and its physical paths."""

TITLE = "Proteins and subnetworks"
ALGORITHMS = {name: name for name in ("protein_regulators", "active_networks", "physical_subnetworks")}
