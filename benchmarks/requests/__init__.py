"""A typical request for every algorithm, on seeded synthetic data, at any size.

Each file here has `REQUESTS`: by algorithm, a function from a scale (1 is the usual size) to `(inputs, params)`.
"""

import pkgutil
from importlib import import_module

REQUESTS = {
    name: build
    for file in pkgutil.iter_modules(__path__)
    for name, build in import_module(f"{__name__}.{file.name}").REQUESTS.items()
}
