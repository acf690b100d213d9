"""A seeded file in each format at any size, and what users would otherwise read or write it with.

The usual sizes: 20,000 genes x 60 samples; 24 files of 60,000 genes; 5,000 sets of 100 genes; 45,000 terms; 50,000
edges; 100,000 rows; 500 samples in a sheet. A matrix grows in both directions.
"""

import gzip
import json
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
import polars as pl

import genetempo
from genetempo.core.kinds import Expression, GeneSets, Network, Table


def names(stem, size):
    return stem + pl.int_range(size, eager=True).cast(pl.String).str.zfill(7)


def sample_names(size):
    return [f"wt_{at % 10}h_r{at // 10 + 1}" for at in range(size)]


def expression(scale, decimals=None):
    """Counts, or else logs with 1% missing."""
    rng, shape = np.random.default_rng(0), (int(20_000 * scale**0.5), int(60 * scale**0.5))
    if decimals is None:
        values = rng.negative_binomial(1, 0.002, shape)
    else:
        values = np.where(rng.random(shape) < 0.01, np.nan, rng.normal(8, 2, shape).round(decimals))
    samples = pl.DataFrame({"sample": sample_names(shape[1])})
    return Expression(names("ENSG", shape[0]), values, samples, "counts" if decimals is None else "log")


def logs(scale):
    return expression(scale, 4)


def counts(scale):
    return expression(scale).to_frame().cast({pl.Float64: pl.Int32})


def gene_sets(scale):
    sets = int(5000 * scale)
    members = np.random.default_rng(0).integers(20_000, size=100 * sets)
    owners = names("GO:", sets)[np.arange(100 * sets) // 100]
    pairs = {"set": owners, "name": "about " + owners, "gene": names("G", 20_000)[members]}
    return GeneSets.from_pairs(pl.DataFrame(pairs))


def network(scale):
    rng, size, nodes = np.random.default_rng(0), int(50_000 * scale), names("G", 10_000)
    sources, targets = np.divmod(rng.choice(5000**2, size, replace=False), 5000)
    edges = {"source": nodes[sources], "target": nodes[targets + 5000], "weight": rng.random(size), "directed": False}
    return Network(nodes.to_frame("node"), pl.DataFrame(edges | {"fdr": rng.random(size)}))


def table(scale):
    rng, size = np.random.default_rng(0), int(100_000 * scale)
    columns = {"gene": names("G", size), "size": rng.integers(500, size=size), "p": rng.random(size)}
    return Table(pl.DataFrame(columns).with_columns(fdr=pl.col("p").sqrt(), significant=pl.col("p") < 0.05))


def links(scale):
    terms = names("GO:", int(45_000 * scale))
    parents = (np.random.default_rng(0).random(len(terms)) * np.arange(len(terms))).astype(int)
    return pl.DataFrame({"term": terms, "name": "about " + terms, "parent": terms[parents], "relation": "is_a"})[1:]


def text(frame, path, above="", below="", **options):
    with path.open("wb", buffering=0) as file:
        file.write(above.encode())
        frame.write_csv(file, **{"separator": "\t", "null_value": "NA"} | options)
        file.write(below.encode())


def written(data):
    return lambda scale, path: genetempo.write(data(scale), path)


def with_columns(*above, **columns):
    """Counts behind these columns, which may use the column `gene`."""

    def make(scale, path):
        frame = counts(scale)
        sizes = {"genes": frame.height, "samples": frame.width - 1}
        text(frame.select(**columns).hstack(frame.drop("gene")), path, "".join(above).format(**sizes))

    return make


def per_sample(header, **columns):
    """A folder of files, from columns that may use `gene` and `n`."""

    def make(scale, folder):
        folder.mkdir()
        rng, genes = np.random.default_rng(0), names("ENSG", int(60_000 * scale**0.5))
        genes[0] = "N_unmapped" if folder.name == "star" else genes[0]
        for name in sample_names(int(24 * scale**0.5)):
            frame = pl.DataFrame({"gene": genes, "n": rng.negative_binomial(1, 0.002, len(genes))})
            text(frame.select(**columns), folder / f"{name}.txt", include_header=header)

    return make


def quantified(id, known_by):
    return per_sample(True, **{id: "gene", "length": 1500, known_by: pl.col("n") * 1.25, "TPM": pl.col("n") / 8})


def _geo(scale, path):
    frame = logs(scale).to_frame().rename({"gene": "ID_REF"})
    above = "\t".join(["!Sample_title", *frame.columns[1:]]) + "\n!series_matrix_table_begin\n"
    text(frame, path, above, "!series_matrix_table_end\n", quote_style="non_numeric", null_value="")


def _h5ad(scale, path):
    import h5py

    data = logs(scale)
    with h5py.File(path, "w") as root:
        root["X"] = data.values.T
        for name, ids in (("obs", data.samples["sample"]), ("var", data.genes)):
            root[f"{name}/ids"] = ids.to_list()
            root[name].attrs.update({"_index": "ids", "column-order": []})


def _samples_in_rows(scale, path, time=None):
    data = logs(scale)
    first = pl.Series("Time", np.arange(len(data.samples)) % 10) if time else data.samples["sample"]
    text(pl.from_numpy(data.values.T, data.genes.to_list(), orient="row").insert_column(0, first), path)


def _maxquant(scale, path):
    text(counts(scale).rename(lambda name: "Majority protein IDs" if name == "gene" else f"LFQ intensity {name}"), path)


def _sheet(scale, path, masigpro=False):
    at = pl.int_range(int(500 * scale))
    design = {"Replicate": at // 2, "wt": at % 2, "ko": 1 - at % 2} if masigpro else {"strain": at % 2, "rep": at // 20}
    text(pl.select(sample=pl.format("s{}", at), time_h=at // 2 % 10, **design), path)


def _gaf(scale, path):
    cells = ["UniProtKB", "gene", "gene", "enables", "set", "PMID:1", "IDA", None, "F", "A protein", None, "protein"]
    cells += ["taxon:9606", "20200101", "UniProt", None, None]
    columns = {str(at): cell if cell in ("gene", "set") else pl.lit(cell, pl.String) for at, cell in enumerate(cells)}
    text(
        gene_sets(scale).to_frame().select(**columns), path, "!gaf-version: 2.2\n", include_header=False, null_value=""
    )


def _gmx(scale, path):
    sets = gene_sets(scale).to_dict()
    text(pl.DataFrame({id: ["na", *genes[:90]] for id, genes in sets.items()}), path)


def _memberships(scale, path):
    flags = np.random.default_rng(0).random((int(20_000 * scale), 20)) < 0.1
    frame = pl.from_numpy(flags.astype(int), names("S", 20).to_list(), orient="row")
    text(frame.insert_column(0, names("G", len(flags)).alias("gene")), path)


def _obo(scale, path):
    stanza = '\n[Term]\nid: {0}\nname: {1}\nnamespace: process\ndef: "{4}" []\nsynonym: "{1}" EXACT []\nis_a: {2} ! x\n'
    stanzas = (stanza.format(*row, "Some words. " * 20) for row in links(scale).iter_rows())
    path.write_text("format-version: 1.2\nontology: go\n" + "".join(stanzas))


def _adjacency(scale, path):
    rng, nodes = np.random.default_rng(0), names("G", int(1000 * scale**0.5))
    weights = rng.random((len(nodes),) * 2).round(3) * (rng.random((len(nodes),) * 2) < 0.05)
    text(pl.from_numpy(weights, nodes.to_list(), orient="row").insert_column(0, nodes.alias("node")), path)


def _cytoscape(scale, path):
    data = network(scale)  # NetworkX needs each node's `value`
    genetempo.write(Network(data.nodes.with_columns(value="node"), data.edges), path)


def _string(scale, path):
    score = (pl.col("weight") * 1000).cast(pl.Int32)
    text(network(scale).edges.select(protein1="source", protein2="target", combined_score=score), path, separator=" ")


def _biogrid(scale, path):
    columns = {"Official Symbol Interactor A": "source", "Official Symbol Interactor B": "target"}
    others = {"Experimental System Type": pl.lit("physical")} | {f"Other {at}": pl.lit("text") for at in range(34)}
    text(network(scale).edges.select(**columns, **others), path)


# Each peer is a package and a function of that package and a path.
def pandas_text(**options):
    return "pandas", lambda pd, path: pd.read_csv(path, **{"sep": "\t"} | options)


def pandas_files(column, **options):
    def read(pd, folder):
        frames = (pd.read_csv(path, sep="\t", index_col=0, usecols=[0, column], **options) for path in folder.iterdir())
        return pd.concat(frames, axis=1)

    return "pandas", read


def pandas_sets(group, gene, **options):
    return "pandas", lambda pd, path: pd.read_csv(path, sep="\t", **options).groupby(group)[gene].unique()


def networkx_text(source, target, **options):
    def read(nx, path):
        return nx.from_pandas_edgelist(pandas_text(**options)[1](import_module("pandas"), path), source, target, True)

    return "networkx", read


class Reader(NamedTuple):
    file: str
    kind: str
    make: Callable
    peer: tuple[str, Callable] | None = pandas_text(index_col=0)
    options: tuple[tuple[str, str], ...] = ()


_GENE, _N = pl.col("gene"), pl.col("n")
_PLACE = {"Chr": pl.lit("chr1"), "Start": 1, "End": 900, "Strand": pl.lit("+"), "Length": 900}
_PIVOT = "pandas", lambda pd, path: pd.read_csv(path, sep="\t").pivot(index="gene", columns="variable", values="value")
_EXCEL = "pandas", lambda pd, path: pd.read_excel(path, index_col=0, engine="calamine")


def matrix(file, make, *peer_and_options):
    return Reader(file, "expression", make, *peer_and_options)


READERS = {
    "counts": matrix("counts.tsv", with_columns(gene=_GENE)),
    "logs": matrix("logs.tsv", lambda scale, path: text(logs(scale).to_frame(), path)),
    "logs_17_digits": matrix("digits.tsv", written(partial(expression, decimals=17))),
    "gzip": matrix(
        "counts.csv.gz",
        lambda scale, path: path.write_bytes(gzip.compress(counts(scale).write_csv().encode(), 1)),
        pandas_text(sep=",", index_col=0),
    ),
    "decimal_comma": matrix(
        "comma.csv",
        lambda scale, path: text(logs(scale).to_frame(), path, separator=";", decimal_comma=True),
        pandas_text(sep=";", decimal=",", index_col=0),
    ),
    "samples_in_rows": matrix("turned.tsv", _samples_in_rows),
    "xlsx": matrix("logs.xlsx", written(logs), _EXCEL),
    "parquet": matrix("logs.parquet", written(logs), ("pandas", lambda pd, path: pd.read_parquet(path))),
    "json": matrix("logs.json", written(logs), ("pandas", lambda pd, path: pd.read_json(path))),
    "gt": matrix("logs.gt", written(logs), None),
    "long": matrix("long.tsv", lambda scale, path: text(counts(scale).unpivot(index="gene"), path), _PIVOT),
    "featurecounts": matrix("featurecounts.txt", with_columns(Geneid=_GENE, **_PLACE)),
    "htseq_counts": matrix("htseq", per_sample(False, gene=_GENE, n=_N), pandas_files(1, header=None)),
    "star_gene_counts": matrix(
        "star", per_sample(False, gene=_GENE, a=_N, b=_N, c=_N), pandas_files(3, header=None), (("strand", "reverse"),)
    ),
    "salmon_quant": matrix("salmon", quantified("Name", "NumReads"), pandas_files(2)),
    "kallisto_abundance": matrix("kallisto", quantified("target_id", "est_counts"), pandas_files(2)),
    "rsem_results": matrix("rsem", quantified("gene_id", "expected_count"), pandas_files(2)),
    "stringtie_abundance": matrix("stringtie", quantified("Gene ID", "Coverage"), pandas_files(3)),
    "geo_series_matrix": matrix("series_matrix.txt", _geo, pandas_text(comment="!", index_col=0)),
    "h5ad": matrix("logs.h5ad", _h5ad, ("h5py", lambda h5py, path: h5py.File(path)["X"][()])),
    "gct": matrix(
        "counts.gct",
        with_columns("#1.2\n{genes}\t{samples}\n", Name=_GENE, Description=_GENE),
        pandas_text(skiprows=2, index_col=0),
    ),
    "pcl": matrix("counts.pcl", with_columns(UID=_GENE, NAME=_GENE, GWEIGHT=1)),
    "stem": matrix("stem.txt", with_columns(SPOT=pl.int_range(pl.len()), Gene=_GENE)),
    "dream4": matrix("dream4.tsv", partial(_samples_in_rows, time=True)),
    "maxquant": matrix("proteinGroups.txt", _maxquant),
    "sample_sheet": Reader("sheet.tsv", "sample_sheet", _sheet),
    "masigpro_design": Reader("design.tsv", "sample_sheet", partial(_sheet, masigpro=True)),
    "gmt": Reader("sets.gmt", "gene_sets", written(gene_sets), ("gseapy", lambda gp, path: gp.read_gmt(str(path)))),
    "gmx": Reader("sets.gmx", "gene_sets", _gmx, pandas_text()),
    "gaf": Reader("human.gaf", "gene_sets", _gaf, pandas_sets(4, 2, header=None, skiprows=1, usecols=[2, 3, 4])),
    "term_gene_table": Reader("sets.tsv", "gene_sets", written(gene_sets), pandas_sets("set", "gene")),
    "module_table": Reader(
        "modules.tsv",
        "modules",
        lambda scale, path: text(table(scale).frame.select("gene", module="size", score="p"), path),
        pandas_sets("module", "gene"),
    ),
    "membership_matrix": Reader("flags.tsv", "gene_sets", _memberships),
    "gene_list": Reader("genes.txt", "gene_sets", lambda scale, path: text(table(scale / 5).frame[["gene"]], path)),
    "obo": Reader("go.obo", "ontology", _obo, ("obonet", lambda obonet, path: obonet.read_obo(path))),
    "ontology_table": Reader(
        "go.tsv", "ontology", lambda scale, path: text(links(scale), path), networkx_text("term", "parent")
    ),
    "edge_list": Reader("edges.tsv", "network", written(network), networkx_text("source", "target")),
    "adjacency": Reader("adjacency.tsv", "network", _adjacency),
    "sif": Reader("edges.sif", "network", written(network), networkx_text(0, 2, names=range(3))),
    "string_links": Reader("links.txt", "network", _string, networkx_text("protein1", "protein2", sep=" ")),
    "biogrid_tab3": Reader("biogrid.txt", "network", _biogrid, networkx_text(0, 1, header=None, usecols=range(3))),
    "graphml": Reader("edges.graphml", "network", written(network), ("networkx", lambda nx, p: nx.read_graphml(p))),
    "cytoscape": Reader(
        "edges.cyjs", "network", _cytoscape, ("networkx", lambda nx, p: nx.cytoscape_graph(json.loads(p.read_bytes())))
    ),
    "table": Reader("table.tsv", "table", written(table), pandas_text()),
}


def as_pandas(pd, data):
    frame = data.to_frame()
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def as_graph(nx, data):
    return nx.from_pandas_edgelist(as_pandas(import_module("pandas"), data), edge_attr=True)


class Writer(NamedTuple):
    data: Callable
    peer: tuple[str, Callable, Callable] | None = None
    """A package; a function of it that gives our data in its form, which is not timed; and how it writes that."""


WRITERS = {
    "tsv": Writer(logs, ("pandas", as_pandas, lambda _, frame, path: frame.to_csv(path, sep="\t", index=False))),
    "csv": Writer(logs, ("pandas", as_pandas, lambda _, frame, path: frame.to_csv(path, index=False))),
    "json": Writer(logs, ("pandas", as_pandas, lambda _, frame, path: frame.to_json(path, orient="records"))),
    "parquet": Writer(logs, ("pandas", as_pandas, lambda _, frame, path: frame.to_parquet(path))),
    "xlsx": Writer(logs, ("pandas", as_pandas, lambda _, frame, path: frame.to_excel(path, engine="xlsxwriter"))),
    "gt": Writer(logs),
    "gmt": Writer(gene_sets),
    "graphml": Writer(network, ("networkx", as_graph, lambda nx, graph, path: nx.write_graphml(graph, path))),
    "sif": Writer(network, ("networkx", as_graph, lambda nx, graph, path: nx.write_edgelist(graph, path, data=False))),
    "cytoscape": Writer(
        network, ("networkx", as_graph, lambda nx, graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph))))
    ),
}
