"""Refusals that are about the service's state, not about the data."""

from genetempo.core.errors import InputError


class NotFoundError(InputError):
    def __init__(self, noun: str, missing_id: str) -> None:
        super().__init__("not_found", f"There is no {noun} {missing_id!r}.")


class ConflictError(InputError):
    """The request is sound, but not in the present state."""
