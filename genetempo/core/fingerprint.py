"""What makes two requests the same."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from genetempo.core.algorithm import Algorithm
from genetempo.core.result import library_versions


def digest_of_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(algorithm: Algorithm, params: Mapping[str, Any], input_digests: Mapping[str, Any]) -> str:
    """Equal for requests that give the same result: the same method, parameters, data and libraries."""
    return digest_of_json([algorithm.name, algorithm.version, dict(params), dict(input_digests), library_versions()])
