"""The command `methods`."""

import inspect
import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from placewalk.cli.output import PlainFormatOption
from placewalk.terminal import aligned

if TYPE_CHECKING:
    from placewalk.methods.base import Method


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's parameters.", show_default=False)] = None,
    format: PlainFormatOption = "table",
) -> None:
    """List the methods, or one method's parameters and defaults."""
    from placewalk.methods.registry import method_class, method_names

    described = [_describe(method_class(each)()) for each in ([name] if name else method_names())]
    if format == "json":
        print(json.dumps(described, indent=2))
    elif name is None:
        print(*aligned([(method["name"], method["summary"]) for method in described]), sep="\n")
    else:
        (method,) = described
        print(f"{method['name']}: {method['summary']}", *(f"Needs {need}." for need in method["needs"]), sep="\n")
        if rows := [(key, json.dumps(p["default"]), p["meaning"]) for key, p in method["parameters"].items()]:
            print("", *aligned([("parameter", "default", "meaning"), *rows]), sep="\n")


def _describe(method: "Method") -> dict[str, Any]:
    needs = ["times"] * method.needs_times + ([f"the extra {method.needs_extra[0]}"] if method.needs_extra else [])
    return {
        "name": method.name,
        "summary": (inspect.getdoc(method) or "").partition("\n")[0],
        "needs": needs,
        "parameters": {
            key: {"default": field.default, "meaning": field.description, "search": field.json_schema_extra}
            for key, field in type(method).model_fields.items()
        },
    }
