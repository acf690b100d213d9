"""Sorting every gene into a cluster by the shape of its profile, and judging the clusters."""

TITLE = "Clustering"
ALGORITHMS: dict[str, str] = {}
