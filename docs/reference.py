"""Writes reference.md from the algorithms' declarations: `.venv/bin/python docs/reference.py`."""

import json
from pathlib import Path

from genetempo.core import catalogue

_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_HEAD = """# Reference

<!-- Written by reference.py. Change the declarations, then run it. -->

Every algorithm's inputs, parameters and outputs. The names are the same over HTTP and in the library; on the command
line `n_genes` is `--n-genes`. Inputs in brackets are optional, and so are outputs, which then depend on an input
or on what is found. An empty default is chosen from the data, or means none.
"""


def values(schema):
    if "anyOf" in schema:
        return " or ".join(values(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if schema.get("type") == "array":
        return f"list of {values(schema['items'])}"
    bounds = [f"{sign} {schema[key]:,}" for key, sign in _BOUNDS.items() if abs(schema.get(key, 1e18)) < 1e18]
    return " ".join([schema["type"], ", ".join(bounds)]).strip()


def name_of(port):
    return f"[`{port.name}`]" if port.optional else f"`{port.name}`"


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(algorithm):
    lines = [
        f"### `{algorithm.name}`",
        "",
        algorithm.doc,
        "",
        "| Name | Takes | Default | Meaning |",
        "|---|---|---|---|",
    ]
    for port in algorithm.inputs:
        kinds = " or ".join(f"*{kind}*" for kind in port.accepted)
        lines.append(row(name_of(port), f"list of {kinds}" if port.many else kinds, "", port.description))
    schemas = algorithm.params.model_json_schema()["properties"]
    for name, field in algorithm.params.model_fields.items():
        default = field.get_default(call_default_factory=True)
        shown = "required" if field.is_required() else "" if default in (None, []) else f"`{json.dumps(default)}`"
        lines.append(row(f"`{name}`", values(schemas[name]), shown.replace('"', ""), field.description))
    outputs = ", ".join(f"{name_of(port)} (*{port.kinds[0].kind}*)" for port in algorithm.outputs)
    return "\n".join([*lines, "", f"Outputs: {outputs}.", ""])


def page():
    parts = [_HEAD]
    for subject in catalogue.SUBJECTS:
        parts += [f"## {subject.TITLE}\n", *(section(catalogue.find(name)) for name in subject.ALGORITHMS)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
