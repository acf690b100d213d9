"""The papers' checkable results. Each file here has `rows()`, which yields `(result, the paper's value, ours)`."""
