from .data.dataset import Dataset as Dataset
from .data.loading import load as load
from .datasets.simulated import simulate_city as simulate_city
from .datasets.simulated_details import simulate_feedback as simulate_feedback
from .discovery.itineraries.trip import Itinerary as Itinerary
from .discovery.itineraries.trip import Stop as Stop
from .errors import InputError as InputError
from .evaluation.run import evaluate as evaluate
from .evaluation.runner.external import export_cases as export_cases
from .evaluation.tuning import tune as tune
from .methods.base import Method as Method
from .methods.base import parameter as parameter
from .model.model import Model as Model
from .model.model import fit as fit
from .ranking.places import Place as Place
from .ranking.places import Places as Places
from .regions.fitting import fit_regions as fit_regions
from .regions.model import RegionalModel as RegionalModel
from .regions.model import open_model as open_model

__version__: str
