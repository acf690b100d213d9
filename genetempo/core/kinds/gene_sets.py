"""Named sets of genes."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field

from genetempo.core.ids import first_rows, numbered
from genetempo.core.kinds.base import Description, Kind, owned, unique_ids


class SetsDescription(Description):
    shape: list[int] = Field(description="Sets and distinct genes.")
    memberships: int = Field(description="The sum of the sets' sizes.")
    first_sets: list[str]
    first_genes: list[str]

    @property
    def cells(self) -> int:
        return self.memberships


class GeneSetsDescription(SetsDescription):
    kind: Literal["gene_sets"] = "gene_sets"


@dataclass(frozen=True, eq=False, repr=False)
class GeneSets(Kind):
    """Set `ids[j]`, described by `names[j]`, holds `genes[members[offsets[j]:offsets[j + 1]]]`."""

    kind: ClassVar[str] = "gene_sets"

    ids: pl.Series
    names: pl.Series
    genes: pl.Series
    offsets: np.ndarray
    members: np.ndarray

    def __post_init__(self) -> None:
        self._set(
            ids=unique_ids(self.ids, "set"),
            names=pl.Series("name", self.names, pl.String),
            genes=unique_ids(self.genes, "gene"),
            offsets=owned(self.offsets, np.int64),
            members=owned(self.members, np.int32),
        )
        self._require(len(self.names) == len(self.ids), "each set has one name")
        self._require(self.offsets.shape == (len(self.ids) + 1,), "each set has one offset")
        self._require(self.offsets[0] == 0 and (self.sizes >= 0).all(), "offsets must rise from 0")
        self._require(self.members.shape == (self.offsets[-1],), "offsets must end at the last member")
        self._require(((self.members >= 0) & (self.members < len(self.genes))).all(), "members must be listed genes")

    @classmethod
    def from_pairs(cls, pairs: pl.DataFrame) -> Self:
        """Build from rows of `set`, `name` and `gene`. Order is kept, and a repeated pair counts once."""
        return cls(**cls._index(pairs)[0])

    @staticmethod
    def _index(pairs: pl.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
        """The fields for these pairs, and the row of each of `members`."""
        (sets, owners), (genes, members) = (numbered(first_rows(pairs[name])) for name in ("set", "gene"))
        rows: np.ndarray = np.arange(len(pairs), dtype=np.uint32)
        # NumPy sorts narrow types several times faster.
        codes = (owners * np.int64(len(genes)) + members).astype(np.min_scalar_type(len(sets) * len(genes)))
        if ((ordered := np.sort(codes))[1:] == ordered[:-1]).any():
            rows = np.flatnonzero(first_rows(pl.Series(codes)) == rows)
        if (owners[1:] < owners[:-1]).any():
            rows = rows[np.argsort(owners[rows].astype(np.min_scalar_type(len(sets))), kind="stable")]
        names = pairs["name"][sets]
        if names.has_nulls() and pairs["name"].count():  # a later row may have it
            named = pairs["name"].is_not_null().arg_true().to_numpy()
            named = named[pl.Series(owners[named]).arg_unique()]
            names = names.scatter(owners[named], pairs["name"][named])
        fields = {"ids": pairs["set"][sets], "names": names, "genes": pairs["gene"][genes], "members": members[rows]}
        return fields | {"offsets": np.searchsorted(owners[rows], np.arange(len(sets) + 1, dtype=np.int32))}, rows

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The set that each entry of `members` belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def to_dict(self) -> dict[str, list[str]]:
        """Each set's genes, by its id."""
        genes = self.genes[self.members].to_list()
        return {name: genes[a:b] for name, a, b in zip(self.ids, self.offsets[:-1], self.offsets[1:], strict=True)}

    def to_frame(self) -> pl.DataFrame:
        owners = self.owners
        return pl.DataFrame({"set": self.ids[owners], "name": self.names[owners], "gene": self.genes[self.members]})

    def _facts(self) -> dict[str, Any]:
        return {
            "shape": [len(self), int(np.count_nonzero(np.bincount(self.members)))],
            "memberships": len(self.members),
            "first_sets": self.ids.head(5).to_list(),
            "first_genes": self.genes[self.members[:5]].to_list(),
        }

    def _describe(self) -> SetsDescription:
        return GeneSetsDescription(**self._facts())
