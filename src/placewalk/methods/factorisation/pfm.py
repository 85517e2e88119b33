"""The method `pfm`."""

from placewalk.methods.mixins.poisson import PoissonFactors


class PFM(PoissonFactors):
    """Models check-in counts as Poisson draws around products of factors (Ma, Liu, King and Lyu, 2011)."""
