"""Sorting every gene into a cluster by the shape of its profile, and judging the clusters."""

TITLE = "Clustering"
ALGORITHMS = {"ihc": "by_correlation", "ipc": "by_correlation", "mcl": "by_correlation"}
