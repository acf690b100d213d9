"""Inferring which regulators drive which genes."""

TITLE = "Regulatory networks"
ALGORITHMS = {"merlin": "merlin"}
