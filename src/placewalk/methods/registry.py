"""The table of methods. A method's module is imported only when it is asked for."""

from importlib import import_module
from typing import Any

from placewalk.errors import InputError, suggest, validating
from placewalk.methods.base import Method

DEFAULT_METHOD = "blend"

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
}


def method_class(name: str) -> type[Method]:
    """Returns the class of the method with that name. Raises InputError if there is none."""
    if (row := METHODS.get(str(name).casefold())) is None:
        raise InputError(f"There is no method {name!r}. {suggest(str(name), METHODS)}")
    module, _, attribute = row.partition(":")
    return getattr(import_module(f"placewalk.methods.{module}"), attribute)


def is_built_in(method: Method) -> bool:
    """Says whether the method is one of placewalk's own."""
    return method.name in METHODS and type(method) is method_class(method.name)


def make_method(method: str | Method | type[Method], parameters: dict[str, Any]) -> Method:
    """Returns the method of that name, or a user's own, with `parameters` checked and applied."""
    if isinstance(method, Method):
        parameters = dict(method) | parameters
        method = type(method)
    kind = method if isinstance(method, type) and issubclass(method, Method) else method_class(str(method))
    with validating(f"{kind.__name__.lower()} parameter", kind.model_fields):
        return kind(**parameters)
