"""Inferring which regulators drive which genes."""

TITLE = "Regulatory networks"
ALGORITHMS = {"merlin": "merlin", "dynamic_network": "dynamic_network"}
