"""Sorting every gene into a cluster by the shape of its profile, and judging the clusters."""

TITLE = "Clustering"
ALGORITHMS = {
    **dict.fromkeys(("ihc", "ipc", "mcl"), "by_correlation"),
    **dict.fromkeys(("gmm", "kmeans", "fuzzy_cmeans"), "by_count"),
    "evaluate_modules": "evaluate",
    "compare_modules": "compare",
    "semantic_similarity": "semantic",
    "simulate_clusters": "simulate",
}
