from placewalk.cli.output import Format, FormatOption, show
from placewalk.cli.parsing import ModelArgument, NearOption, RadiusOption, metres, position


def trust(model_path: ModelArgument, format: FormatOption = Format.table) -> None:
    """List every user's objectivity, consistency and trust."""
    from placewalk.model.model import open_model

    show(open_model(model_path).trust(), format)


def locals_(
    model_path: ModelArgument, near: NearOption = None, radius: RadiusOption = None, format: FormatOption = Format.table
) -> None:
    """List the experts, trusted users and popular venues around a position."""
    from placewalk.model.model import open_model

    show(open_model(model_path).locals(position(near), metres(radius)), format)
