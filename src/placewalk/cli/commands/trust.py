"""The commands `placewalk trust` and `placewalk locals`."""

from typing import Any

from placewalk.cli.output import Format, FormatOption, show
from placewalk.cli.parsing import ModelArgument, NearOption, position, takes_query_parts


def trust(model_path: ModelArgument, format: FormatOption = Format.table) -> None:
    """List every user's objectivity, consistency and trust."""
    from placewalk.model.model import open_model

    show(open_model(model_path).trust(), format)


@takes_query_parts("radius_m")
def locals_(
    model_path: ModelArgument, near: NearOption = None, *, parts: dict[str, Any], format: FormatOption = Format.table
) -> None:
    """List the experts, trusted users and popular venues around a position."""
    from placewalk.regions.model import open_model

    show(open_model(model_path).locals(position(near), **parts), format)
