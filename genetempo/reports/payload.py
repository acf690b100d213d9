"""The data behind a report's blocks, compressed. As base64, no user's text can break out of it."""

import base64
import gzip
import json
from dataclasses import fields
from typing import Any

import polars as pl

from genetempo.reports.blocks import Block, Listing, Menu

MOST_ROWS = 50_000
_LONGEST_CELL = 20_000


class Payload:
    """Frames are packed as they are added, so that no job's data is held while the next is drawn."""

    def __init__(self) -> None:
        self.blocks: list[dict[str, Any]] = []
        self.size = 0
        self._frames: dict[str, int] = {}

    def add(self, block: Block) -> dict[str, Any]:
        """The block as the page sees it, with its `id`."""
        self.blocks.append(self._entry(block) | {"id": len(self.blocks)})
        return self.blocks[-1]

    def text(self) -> str:
        return ",".join([_packed(json.dumps(self.blocks, allow_nan=False)), *self._frames])

    def _entry(self, block: Block) -> dict[str, Any]:
        entry = {part.name: getattr(block, part.name) for part in fields(block)}
        if isinstance(block, Listing):
            entry |= {"rows": self._store(_fitted(block.rows, block.budget)), "total": block.total or len(block.rows)}
        frames = {name: value for name, value in entry.items() if isinstance(value, pl.DataFrame)}
        entry |= {name: self._store(_packed_frame(frame, digits=5)) for name, frame in frames.items()}
        if isinstance(block, Menu):
            entry["figures"] = [self._entry(figure) for figure in block.figures]
        return entry | {"sort": block.sort, "wide": block.wide}

    def _store(self, packed: str) -> int:
        if packed not in self._frames:
            self._frames[packed] = len(self._frames)
            self.size += len(packed)
        return self._frames[packed]


def _fitted(frame: pl.DataFrame, budget: int) -> str:
    """As many of the first rows as fit, and at least one."""
    frame = frame.head(MOST_ROWS)
    frame = frame.head(1 + int(len(frame) * 5 * budget / (frame.estimated_size() + 1)))
    text = pl.selectors.string()
    cut = pl.when(text.str.len_chars() > _LONGEST_CELL).then(text.str.head(_LONGEST_CELL) + "…").otherwise(text)
    frame = frame.with_columns(cut) if pl.String in frame.dtypes else frame
    while len(packed := _packed_frame(frame, digits=6)) > budget and len(frame) > 1:
        frame = frame.head(max(1, int(0.95 * len(frame) * budget / len(packed))))
    return packed


def _packed_frame(frame: pl.DataFrame, digits: int) -> str:
    """Column by column, which compresses best. Names travel apart, since JavaScript reorders some keys."""
    numbered = frame.rename({name: str(place) for place, name in enumerate(frame.columns)})
    real = pl.selectors.float().cast(pl.Float64)
    columns = numbered.with_columns(
        pl.when(real.abs() < 10**digits).then(real.round_sig_figs(digits)).otherwise(real.round())
    )
    values = columns.select(pl.all().implode()).write_json()
    return _packed(f'{{"names":{json.dumps(frame.columns)},"columns":{values}}}')


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()
