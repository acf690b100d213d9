"""What all kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
import polars as pl
from pydantic import BaseModel

from genetempo.core.errors import InputError, examples
from genetempo.core.journal import Note


class Description(BaseModel, defer_build=True):
    """The facts about a data set that are kept beside it, so that a job can be checked without loading it."""

    kind: str
    shape: list[int]

    @property
    def cells(self) -> int:
        """How many values the data set holds."""
        return self.shape[0] * self.shape[1]


class Reading(BaseModel):
    """How a file was understood."""

    format: str
    notes: list[Note]


@dataclass(frozen=True, eq=False, repr=False)
class Kind(ABC):
    """Data with its labels, checked once when built.

    The fields are the stored format (see `archive`): arrays, series, frames and JSON values.
    """

    kind: ClassVar[str]
    flat_is_whole: ClassVar[bool] = True
    """Whether `to_frame` holds everything."""

    reading: Reading | None = field(default=None, kw_only=True)

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """The flat table."""

    @abstractmethod
    def _describe(self) -> Description: ...

    @cached_property
    def description(self) -> Description:
        return self._describe()

    @property
    def notes(self) -> list[Note]:
        """What reading the file set aside, merged or dropped."""
        return self.reading.notes if self.reading else []

    @property
    def report(self) -> dict[str, Any]:
        """The reading report, as `genetempo inspect` prints it."""
        reading = self.reading.model_dump(mode="json") if self.reading else {}
        return self.description.model_dump(mode="json") | reading

    def __repr__(self) -> str:
        return f"<{self.kind} {' x '.join(f'{n:,}' for n in self.description.shape)}>"

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def _set(self, **values: Any) -> None:
        """Normalise fields while the object is being built."""
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _require(self, holds: Any, rule: str) -> None:
        if not holds:
            raise InputError("invalid_data", f"In {self.kind}, {rule}.")


def notebook_html(shown: object) -> str:
    """Reports build on the core, so they are looked up only when a notebook asks for a view."""
    return import_module("genetempo.reports.notebook").notebook_html(shown)


def frozen(values: Any, dtype: Any) -> np.ndarray:
    """A read-only, C-ordered view of `values`."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def owned(values: Any, dtype: Any) -> np.ndarray:
    """`frozen`, and copied if the caller could still write to it. To hand an array over, give it `frozen`."""
    view = frozen(values, dtype)
    is_shared = isinstance(values, np.ndarray) and values.flags.writeable and np.may_share_memory(values, view)
    return frozen(view.copy(), dtype) if is_shared else view


def unique_ids(values: Iterable[str] | pl.Series, name: str) -> pl.Series:
    """Ids as text, refusing blanks and repeats."""
    ids = (values if isinstance(values, pl.Series) else pl.Series(list(values))).cast(pl.String).alias(name)
    if ids.has_nulls():
        raise InputError("invalid_data", f"Every {name} needs an id.")
    if ids.n_unique() < len(ids):
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        raise InputError("duplicate_ids", f"Each {name} must appear once, but these repeat: {examples(repeated)}.")
    return ids
