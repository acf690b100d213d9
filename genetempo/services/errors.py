"""Refusals that are about the service's state, not about the data."""

import math

from genetempo.core.errors import InputError, clip

INTERNAL_ERROR = "This failed through a fault of genetempo's. The service's log has it."


class NotFoundError(InputError):
    """Also for what belongs to another project."""

    def __init__(self, noun: str, missing_id: str) -> None:
        super().__init__("not_found", f"There is no {noun} {clip(missing_id, 140)!r}.")


class ConflictError(InputError):
    """The request is sound, but not in the present state."""


class StoreUnavailableError(InputError):
    code = "store_unavailable"

    def __init__(self) -> None:
        super().__init__(self.code, "The blob store is unavailable. Try again. The service's log has the cause.")


class OverLimitError(InputError):
    """The project has used its share for now."""

    def __init__(self, code: str, message: str, retry_after: float) -> None:
        super().__init__(code, message)
        self.retry_after = max(1, math.ceil(retry_after))
