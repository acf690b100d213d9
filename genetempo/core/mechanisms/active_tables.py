"""The outputs of `active_networks`, from its `edges` and `active`: edges x samples, true where an edge is active."""

import numpy as np
import polars as pl

from genetempo.core.enrichment.hypergeometric import evidence_table, log_factorials
from genetempo.core.errors import count
from genetempo.core.fdr import ALPHA, benjamini_hochberg
from genetempo.core.journal import note
from genetempo.core.kinds import Chart, Network, Table
from genetempo.core.mechanisms.edge_clusters import cut_tree, distinct_rows, silhouettes

MOST_PATTERNS = 200_000


def cluster_edges(edges: pl.DataFrame, active: np.ndarray, early: np.ndarray, ks: range) -> tuple[pl.DataFrame, Table]:
    """Add `samples`, `cluster` and `silhouette` to the edges. Clusters are numbered by size, and a late one last."""
    clustered = active[:, early].any(axis=1)
    patterns, which, counts = distinct_rows(active[clustered][:, early])
    labels, widths, means = np.arange(len(patterns)), np.full(len(patterns), np.nan), {}
    if len(patterns) > MOST_PATTERNS:
        labels[:] = 0
        message = f"{len(patterns):,} patterns of activity are too many to cluster. Give fewer edges, or raise z."
        note("not_clustered", message, caution=True)
    elif len(patterns) > 1:
        cuts = cut_tree(patterns, counts, range(min(ks.start, len(patterns)), min(ks.stop, len(patterns) + 1)))
        scores = {k: silhouettes(patterns, counts, cut) for k, cut in cuts.items()}
        means = {k: float(np.average(score, weights=counts)) for k, score in scores.items()}
        best = max(means, key=lambda k: means[k])
        labels, widths = cuts[best], scores[best]
    if 0 < len(patterns) < ks.start:
        note("few_patterns", f"The edges have only {count(len(patterns), 'pattern')} of activity, a cluster each.")
    ranks = np.argsort(np.argsort(-np.bincount(labels, counts), kind="stable")) + 1
    cluster, width = np.full(len(edges), len(ranks) + 1), np.full(len(edges), np.nan)
    cluster[clustered], width[clustered] = ranks[labels[which]], widths[which]
    curve = pl.DataFrame(list(means.items()), {"k": pl.Int64, "silhouette": pl.Float64}, orient="row")
    chart = Chart(
        mark="line",
        title="Choice of the number of edge clusters",
        x="k",
        x_title="Clusters",
        y="silhouette",
        y_title="Mean silhouette width",
        marked="chosen",
    )
    edges = edges.with_columns(
        samples=active.sum(axis=1), cluster=cluster, silhouette=pl.Series(width, nan_to_null=True)
    )
    return edges, Table(curve.with_columns(chosen=pl.col("k") == len(ranks)), [chart])


def union_network(edges: pl.DataFrame) -> Network:
    role = pl.when(evidence="protein").then(pl.lit("protein_regulator")).otherwise(pl.lit("regulator"))
    regulators = edges.select(node="source", role=role).sort("role", maintain_order=True)
    nodes = pl.concat([regulators, edges.select(node="target").with_columns(role=pl.lit("target"))])
    return Network(nodes.unique("node", keep="first", maintain_order=True), edges)


def edges_by_sample(edges: pl.DataFrame, active: np.ndarray, samples: pl.DataFrame) -> Table:
    sample, edge = np.nonzero(active.T)
    return Table(samples.select("sample")[sample].hstack(edges["source", "target", "evidence", "cluster"][edge]))


def sizes(by_sample: Table, samples: pl.DataFrame, time_unit: str | None) -> Table:
    counts = by_sample.frame.group_by("sample").agg(
        edges=pl.len(),
        regulators=pl.n_unique("source"),
        targets=pl.n_unique("target"),
        protein_edges=(pl.col("evidence") == "protein").sum(),
    )
    frame = samples.select("sample", "series", "time").join(counts, on="sample", how="left", maintain_order="left")
    frame = frame.with_columns(pl.col(counts.columns[1:]).fill_null(0).cast(pl.Int64))
    if samples["time"].has_nulls():
        bars = Chart(mark="bar", title="Active edges", x="edges", x_title="Active edges", y="sample", y_title="Sample")
        return Table(frame, [bars])
    charts = [
        Chart(
            mark="line",
            title=f"Active {counted} over time",
            x="time",
            x_title=f"Time ({time_unit})" if time_unit else "Time",
            y=counted,
            y_title=f"Active {counted}",
            color="series",
            color_title="Series",
        )
        for counted in ("edges", "regulators", "targets")
    ]
    return Table(frame, charts)


def overlaps(active: np.ndarray, samples: pl.DataFrame) -> Table:
    """For each two samples, the share of a's active edges that b has too; empty where a has none."""
    patterns, _, counts = distinct_rows(active)
    shared, names = (patterns.T * counts.astype(float)) @ patterns, samples["sample"]
    a, b = np.indices(shared.shape).reshape(2, -1)
    frame = pl.DataFrame({"a": names[a], "b": names[b], "shared": shared.ravel().astype(int)})
    chart = Chart(
        mark="heatmap",
        title="Overlap of the samples' active networks",
        x="b",
        x_title="Sample B",
        y="a",
        y_title="Sample A",
        color="overlap",
        color_title="Share of A's edges in B",
    )
    return Table(
        frame.with_columns(overlap=(pl.col("shared") / pl.Series(shared.diagonal()[a])).fill_nan(None)), [chart]
    )


def specific_regulators(edges: pl.DataFrame) -> Table:
    """Fisher's test of each regulator's edges in each cluster, among all the active edges."""
    regulators = edges.select("source", "evidence").unique(maintain_order=True).with_row_index("number")
    numbers = edges.join(regulators, on=["source", "evidence"], maintain_order="left")["number"].to_numpy()
    clusters = edges["cluster"].to_numpy() - 1
    table = np.zeros((clusters.max(initial=-1) + 1, len(regulators)), np.int64)
    np.add.at(table, (clusters, numbers), 1)
    of_regulator, of_cluster = table.sum(axis=0), table.sum(axis=1)
    p = 10.0 ** -evidence_table(table, of_regulator, np.argsort(of_regulator), of_cluster, log_factorials(len(edges)))
    p_adj = benjamini_hochberg(p.ravel()).reshape(p.shape)
    cluster, regulator = cells = np.nonzero(table)
    columns = {
        "cluster": cluster + 1,
        "regulator": regulators["source"][regulator],
        "evidence": regulators["evidence"][regulator],
        "edges": table[cells],
        "regulator_edges": of_regulator[regulator],
        "fold": table[cells] * len(edges) / (of_regulator[regulator] * of_cluster[cluster]),
        "p": p[cells],
        "p_adj": p_adj[cells],
        "significant": p_adj[cells] <= ALPHA,
    }
    return Table(pl.DataFrame(columns).sort("cluster", "p", maintain_order=True))


def cluster_summary(edges: pl.DataFrame, specific: Table) -> Table:
    named = (
        specific.frame.filter("significant")
        .group_by("cluster")
        .agg(specific_regulators=pl.col("regulator").str.join(";"))
    )
    summary = edges.group_by("cluster").agg(
        edges=pl.len(),
        regulators=pl.n_unique("source"),
        targets=pl.n_unique("target"),
        silhouette=pl.mean("silhouette"),
    )
    summary = summary.with_columns(pl.col(pl.UInt32).cast(pl.Int64), pl.col("silhouette").round(12))
    return Table(summary.join(named, on="cluster", how="left").sort("cluster"))


def cluster_activity(edges: pl.DataFrame, active: np.ndarray, samples: pl.DataFrame) -> Table:
    numbers, clusters = edges["cluster"].to_numpy(), edges["cluster"].unique().sort()
    shares = np.array([active[numbers == number].mean(axis=0) for number in clusters], float)
    rows = clusters.to_frame().join(samples["sample", "series", "time"], how="cross", maintain_order="left_right")
    chart = Chart(
        mark="heatmap",
        title="When each edge cluster is active",
        x="sample",
        x_title="Sample",
        y="cluster",
        y_title="Edge cluster",
        color="active_share",
        color_title="Share of edges active",
    )
    return Table(rows.with_columns(active_share=shares.ravel()), [chart])
