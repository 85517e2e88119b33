"""The parts that each discovery question takes. The command line imports this file, so it imports nothing slow."""

from placewalk.query.parts import OPTION_NAMES

MOST_STOPS = 24
MOST_MINUTES = 24 * 60

# These order a ranking by the model's method, so they mean nothing to a question that has its own order.
_RANKING_PARTS = ("history", "companions", "boost", "surprise", "distance_decay", "max_per_category", "fallback")
FILTERS = tuple(name for name in OPTION_NAMES if name not in (*_RANKING_PARTS, "k"))
ITINERARY_PARTS = (*FILTERS, *_RANKING_PARTS)
