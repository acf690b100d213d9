"""Inferring which regulators drive which genes."""

TITLE = "Regulatory networks"
ALGORITHMS = {
    "merlin": "merlin",
    "dynamic_network": "dynamic_network",
    "rank_regulators": "rank_regulators",
    "network_overlap": "network_overlap",
    "module_patterns": "module_patterns",
}
