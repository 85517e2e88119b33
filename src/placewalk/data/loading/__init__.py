"""Turns raw tables into checked ones, and those into a Dataset."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from placewalk.data.loading.loader import load as load
    from placewalk.data.loading.loader import read as read

# A model uses a few of these modules, and should not have to import the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"loader": ["load", "read"]})
