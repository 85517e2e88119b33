"""Which places near here should this person go to?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from placewalk.data.dataset import Dataset as Dataset
    from placewalk.data.loading import load as load
    from placewalk.data.simulated import simulate_city as simulate_city
    from placewalk.errors import InputError as InputError
    from placewalk.evaluation.exchange import export_cases as export_cases
    from placewalk.evaluation.run import evaluate as evaluate
    from placewalk.evaluation.tuning import tune as tune
    from placewalk.methods.base import Method as Method
    from placewalk.methods.base import parameter as parameter
    from placewalk.model.fitting import fit as fit
    from placewalk.model.model import Model as Model
    from placewalk.model.model import open_model as open_model
    from placewalk.model.places import Place as Place
    from placewalk.model.places import Places as Places

# Names load on first use, so that `placewalk --help` waits for neither numba nor polars.
_HOMES = {
    "Dataset": "data.dataset",
    "load": "data.loading",
    "simulate_city": "data.simulated",
    "InputError": "errors",
    "evaluate": "evaluation.run",
    "export_cases": "evaluation.exchange",
    "tune": "evaluation.tuning",
    "Method": "methods.base",
    "parameter": "methods.base",
    "fit": "model.fitting",
    "Model": "model.model",
    "open_model": "model.model",
    "Place": "model.places",
    "Places": "model.places",
}
__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'placewalk' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"placewalk.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
