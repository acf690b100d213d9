"""From an expression matrix as read to the values that an algorithm needs."""

TITLE = "Preparation"
ALGORITHMS = {
    "sample_qc": "sample_qc",
    "prepare": "prepare",
    "select_samples": "select_samples",
    "map_ids": "map_ids",
    "select_genes": "select_genes",
    "compare_conditions": "compare_conditions",
}
