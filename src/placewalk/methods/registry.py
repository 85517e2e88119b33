"""The table of methods. A method's module is imported only when it is asked for."""

from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from placewalk.errors import InputError, suggest, validating
from placewalk.methods.base import Method

DEFAULT_METHOD = "blend"
PLUGINS = "placewalk.methods"  # the group of entry points under which other packages add methods

METHODS = {
    "blend": "blend.method:Blend",
    "tlorw": "theses.tlorw:TLoRW",
    "sgwalk": "theses.sgwalk:SgWalk",
    "serendipity": "theses.serendipity:Serendipity",
    "popular": "baselines.popular:Popular",
    "nearest": "baselines.nearest:Nearest",
    "favourites": "baselines.favourites:Favourites",
    "nearby": "baselines.nearby:Nearby",
    "deepwalk": "embeddings.deepwalk:DeepWalk",
    "metapath2vec": "embeddings.metapath2vec:Metapath2Vec",
    "just": "embeddings.just:JUST",
    "hin2vec": "embeddings.hin2vec:HIN2Vec",
    "pte": "embeddings.pte:PTE",
    "jlge": "embeddings.jlge:JLGE",
    "magnn": "embeddings.magnn:MAGNN",
    "trustmf": "factorisation.trustmf:TrustMF",
    "trustsvd": "factorisation.trustsvd:TrustSVD",
    "pfm": "factorisation.pfm:PFM",
    "lrt": "factorisation.lrt:LRT",
    "geomf": "factorisation.geomf:GeoMF",
    "rankgeofm": "factorisation.rankgeofm:RankGeoFM",
    "cdl": "factorisation.cdl:CDL",
    "mgm": "geographic.mgm:MGM",
    "mgmpfm": "geographic.mgmpfm:MGMPFM",
    "lore": "geographic.lore:LORE",
    "usg": "geographic.usg:USG",
    "tecf": "geographic.tecf:TECF",
    "clr": "neighbourhood.clr:CLR",
    "lfbca": "neighbourhood.lfbca:LFBCA",
    "rp3beta": "neighbourhood.rp3beta:RP3beta",
    "ease": "neighbourhood.ease:EASE",
    "fpmc": "sequential.fpmc:FPMC",
    "sasrec": "sequential.sasrec:SASRec",
}


def method_names() -> list[str]:
    """Returns the names of placewalk's own methods, and then those that installed packages add."""
    return list(dict.fromkeys([*METHODS, *sorted(entry_points(group=PLUGINS).names)]))


def method_class(name: str) -> type[Method]:
    """Returns the class of the method with that name. Raises InputError if there is none."""
    key = str(name).casefold()
    if key in METHODS:
        module, _, attribute = METHODS[key].partition(":")
        return getattr(import_module(f"placewalk.methods.{module}"), attribute)
    for plugin in entry_points(group=PLUGINS, name=key):
        return _loaded(plugin)
    raise InputError(f"There is no method {name!r}. {suggest(str(name), method_names())}")


def _loaded(plugin: EntryPoint) -> type[Method]:
    where = f"The entry point {plugin.name} = {plugin.value}"
    try:
        found = plugin.load()
    except Exception as error:
        raise InputError(f"{where} cannot be loaded: {error!r}. Mend or uninstall its package.") from error
    # A model file records the class's name, and finds the class again by it.
    if not (isinstance(found, type) and issubclass(found, Method) and found.__name__.lower() == plugin.name):
        raise InputError(f"{where} should be a subclass of placewalk.Method whose name in lower case is {plugin.name}.")
    return found


def is_built_in(method: Method) -> bool:
    """Says whether the method is one of placewalk's own."""
    return method.name in METHODS and type(method) is method_class(method.name)


def is_registered(method: Method) -> bool:
    """Says whether the method can be found by its name, being placewalk's own or an installed package's."""
    return is_built_in(method) or (method.name in method_names() and type(method) is method_class(method.name))


def make_method(method: str | Method | type[Method], parameters: dict[str, Any]) -> Method:
    """Returns the method of that name, or a user's own, with `parameters` checked and applied."""
    if isinstance(method, Method):
        parameters = dict(method) | parameters
        method = type(method)
    kind = method if isinstance(method, type) and issubclass(method, Method) else method_class(str(method))
    with validating(f"{kind.__name__.lower()} parameter", kind.model_fields):
        return kind(**parameters)
