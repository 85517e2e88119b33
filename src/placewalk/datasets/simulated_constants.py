"""What the simulated city is made of: its districts, its kinds of venue and the words in their names."""

from itertools import product
from typing import NamedTuple

TIMEZONE = "America/New_York"
SCENES = ("smart", "arty", "lively", "active", "everyday")  # of venues, districts and tastes alike


class District(NamedTuple):
    """Describes a part of town: its middle, its size, the angle of its streets and its share of the venues."""

    east_km: float
    north_km: float
    spread_km: float
    grid_degrees: float
    share: float
    scene: str


DISTRICTS = (
    District(0.0, 0.0, 0.62, -29, 26, "smart"),
    District(-0.9, -1.6, 0.52, 12, 14, "arty"),
    District(-2.0, 0.1, 0.55, 0, 11, "everyday"),
    District(0.4, 2.2, 0.55, -29, 11, "active"),
    District(2.2, -0.9, 0.55, 35, 14, "lively"),
    District(2.6, 1.2, 0.50, 8, 8, "everyday"),
    District(-1.9, 2.0, 0.45, 25, 7, "arty"),
    District(-0.2, -2.8, 0.42, -40, 7, "lively"),
)


class Category(NamedTuple):
    """Describes one category of venue, and when and for how long people visit it."""

    path: str
    scene: str
    share: float  # of the venues
    draw: float  # typical popularity
    peak_hour: float
    spread_hours: float
    weekend: float  # how much busier than on a weekday
    stay_minutes: float
    names: str  # alternatives; {sign} and {place} stand for one of SIGNS and PLACES


HOME = Category("Home (private)", "everyday", 2, 0, 20, 2, 1.3, 90, "{place} Lane Apartment|{place} Row Apartment")
CATEGORIES = (
    HOME,
    Category("Food:Coffee Shop", "arty", 9, 1.3, 9.5, 2, 0.9, 40, "{sign} Coffee|{sign} Roasters|{sign} Espresso"),
    Category("Food:Bakery", "everyday", 4, 1, 9, 1.6, 1.4, 20, "{sign} Bakery|{place} Bakehouse"),
    Category("Food:Brunch Spot", "smart", 3, 1, 11.5, 1.3, 4, 70, "{sign} Kitchen|{sign} Pancakes"),
    Category("Food:Deli", "everyday", 5, 0.7, 12.5, 1.2, 0.4, 25, "{place} Deli|{sign} Sandwiches"),
    Category("Food:Salad Bar", "active", 3, 0.9, 12.8, 1.2, 0.4, 30, "{sign} Greens|{sign} Salads"),
    Category("Food:Pizza Place", "lively", 5, 1, 19.5, 2.5, 1.1, 45, "{sign} Pizza|{place} Pizzeria"),
    Category("Food:Taco Place", "lively", 3, 1, 18.5, 2.8, 1, 40, "{sign} Tacos|{sign} Cantina"),
    Category("Food:Noodle House", "arty", 4, 1, 18.5, 2.5, 1, 50, "{sign} Noodles|{sign} Ramen"),
    Category("Food:Sushi Restaurant", "smart", 3, 1, 19.3, 1.4, 1.1, 75, "{sign} Sushi|{sign} Omakase"),
    Category("Food:Bistro", "smart", 5, 1, 19.5, 1.3, 1.4, 90, "{sign} Bistro|{place} Brasserie"),
    Category("Food:Ice Cream Shop", "everyday", 2, 1, 16.5, 2.5, 1.8, 20, "{sign} Creamery|{sign} Gelato"),
    Category("Nightlife:Bar", "lively", 8, 1.2, 21.5, 1.8, 1.8, 70, "The {sign}|{sign} Taproom|{place} Tavern"),
    Category("Nightlife:Wine Bar", "smart", 3, 1, 20.5, 1.5, 1.4, 70, "{sign} Cellar|{sign} Wine Bar"),
    Category("Nightlife:Club", "lively", 2, 1.3, 23.5, 1.2, 4, 100, "Club {sign}|{sign} Ballroom"),
    Category("Arts:Gallery", "arty", 3, 0.7, 15, 2, 2, 40, "{sign} Gallery|{place} Art Rooms"),
    Category("Arts:Museum", "arty", 1, 2.5, 13.5, 1.8, 2.2, 110, "{place} Museum|{place} Collection"),
    Category("Arts:Music Venue", "lively", 2, 1.3, 21, 1.2, 1.8, 110, "{sign} Music Hall|{sign} Jazz Room"),
    Category("Arts:Theatre", "smart", 2, 1.3, 19, 1, 1.6, 130, "{place} Playhouse|{sign} Theatre"),
    Category("Shop:Bookshop", "arty", 3, 0.9, 15, 2.3, 1.6, 30, "{sign} Books|{place} Bookshop"),
    Category("Shop:Boutique", "smart", 4, 0.6, 15, 2, 2, 30, "{sign} Clothiers|{sign} Vintage"),
    Category("Shop:Grocery", "everyday", 5, 1, 17, 2.5, 1.2, 25, "{place} Grocers|{sign} Market"),
    Category("Shop:Bike Shop", "active", 1.5, 0.6, 14, 2.3, 1.6, 25, "{sign} Cycles|{place} Wheelworks"),
    Category("Sport:Gym", "active", 3, 1.2, 7.8, 1.2, 0.6, 65, "{place} Athletic|{sign} Fitness"),
    Category("Sport:Yoga Studio", "active", 2, 0.9, 18, 1.5, 0.8, 70, "{sign} Yoga|{place} Yoga Studio"),
    Category("Outdoors:Park", "active", 3, 1.6, 13.5, 3, 2.5, 55, "{place} Green|{place} Gardens"),
    Category("Travel:Subway", "everyday", 3, 2, 8.5, 1.3, 0.3, 15, "{place} Street Station|{place} Square Station"),
)

CUISINES = {
    "Food:Coffee Shop": "coffee_shop",
    "Food:Brunch Spot": "american",
    "Food:Deli": "sandwich",
    "Food:Salad Bar": "salad",
    "Food:Pizza Place": "pizza",
    "Food:Taco Place": "mexican",
    "Food:Noodle House": "ramen",
    "Food:Sushi Restaurant": "sushi",
    "Food:Bistro": "french",
}

# A few venues of the first category become the second, under such a name.
SENSITIVE = (
    ("Nightlife:Bar", "Nightlife:Gay Bar", "The {place} Arms"),
    ("Arts:Gallery", "Community:Church", "{place} Chapel"),
    ("Shop:Boutique", "Health:Clinic", "{place} Clinic"),
)

# How much likelier than usual one group of categories is to follow another.
NEXT_STOPS = {
    ("Food", "Food"): 0.4,
    ("Food", "Nightlife"): 3.0,
    ("Food", "Arts"): 2.0,
    ("Nightlife", "Nightlife"): 4.0,
    ("Arts", "Food"): 2.0,
    ("Arts", "Nightlife"): 3.0,
    ("Shop", "Shop"): 4.0,
    ("Sport", "Food"): 3.0,
    ("Sport", "Sport"): 0.1,
    ("Outdoors", "Food"): 2.0,
    ("Travel", "Food"): 3.0,
    ("Travel", "Travel"): 0.2,
}

_QUALITIES = (
    "Amber Bashful Brass Breezy Cobalt Copper Crooked Dappled Drowsy Dusky Gilded Hazy Humming Indigo Jaunty Lilac"
    " Linen Marbled Mellow Moonlit Mossy Nimble Ochre Paper Pewter Quiet Rambling Russet Saffron Speckled Sunlit"
    " Tawny Tin Velvet Wandering Whistling"
)
_THINGS = (
    "Acorn Almanac Anchor Badger Bramble Clover Comet Compass Cricket Curlew Damson Dormouse Fig Finch Firefly"
    " Gondola Heron Juniper Kettle Kite Lantern Magpie Marmot Medlar Minnow Moth Otter Parasol Pebble Plover Puffin"
    " Quill Quince Radish Sparrow Spindle Sundial Thimble Thistle Walnut Walrus Wren"
)
_PLACE_STARTS = (
    "Alder Aspen Barley Beacon Bracken Candle Cedar Chalk Cinder Cobble Ember Fennel Ferry Ginger Harbor Hazel"
    " Lark Laurel Lichen Maple Meadow Myrtle Osier Poplar Rowan Sorrel Tansy Teasel Willow Yarrow"
)
_PLACE_ENDS = "bank brook cross dale gate haven hithe mead mere reach side stead vale wick"

SIGNS = tuple(map(" ".join, product(_QUALITIES.split(), _THINGS.split())))
PLACES = tuple(map("".join, product(_PLACE_STARTS.split(), _PLACE_ENDS.split())))
