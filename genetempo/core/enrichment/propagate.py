"""Let annotations rise through an ontology."""

import polars as pl

from genetempo.core.errors import examples
from genetempo.core.ids import match_or_refuse
from genetempo.core.journal import note
from genetempo.core.kinds import GeneSets, Ontology


def propagate(gene_sets: GeneSets, ontology: Ontology) -> GeneSets:
    """Give each term its descendants' genes, along `is_a` and `part_of`. Sets that are no terms stay as they are."""
    known = pl.concat([ontology.links["term"], ontology.terms["term"]]).unique(maintain_order=True)
    positions = match_or_refuse(gene_sets.ids, known, "the gene sets", "the ontology", noun="terms")
    if len(unknown := gene_sets.ids.filter(positions < 0)):
        note("unknown_terms_kept", f"Sets that the ontology lacks were kept as they are: {examples(unknown)}.")
    retired = gene_sets.ids.filter(gene_sets.ids.is_in(ontology.related("obsolete")["term"].implode()))
    if len(retired):
        note("obsolete_terms_dropped", f"Annotations to obsolete terms were dropped: {examples(retired)}.")

    renamed = dict(ontology.related("alt_id").select("term", "parent").iter_rows())
    ancestors = ontology.ancestors()
    live = gene_sets.ids.filter(~gene_sets.ids.is_in(retired.implode()))
    terms = [renamed.get(term, term) for term in live]
    targets = pl.Series("set", [[term, *sorted(ancestors.get(term, ()))] for term in terms], pl.List(pl.String))
    rises = pl.DataFrame([live.alias("direct"), targets]).explode("set")
    names = pl.concat([ontology.terms, pl.DataFrame({"term": gene_sets.ids, "name": gene_sets.names})])
    pairs = (
        gene_sets.to_frame()
        .select("gene", direct="set")
        .join(rises, on="direct", maintain_order="left_right")
        .join(
            names.drop_nulls().unique("term", keep="first"),
            left_on="set",
            right_on="term",
            how="left",
            maintain_order="left",
        )
    )
    note("annotations_propagated", "Each term was given the genes of its descendants, along is_a and part_of.")
    return GeneSets.from_pairs(pairs)
