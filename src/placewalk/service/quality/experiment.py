"""An experiment's variants, and the stable assignment of people to them."""

import hashlib
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from placewalk.errors import InputError
from placewalk.methods.registry import method_class

CONTROL = "control"
_VARIANT = re.compile(r"(?P<name>[\w.-]{1,40})=(?P<source>.+):(?P<percent>\d+(\.\d+)?)%")


class Variant(BaseModel, frozen=True):
    """Names another model that answers a share of the users."""

    name: str
    share: float = Field(description="Of the users, from 0 to 1")
    method: str | None = Field(None, description="A method that is fitted on the served model's data")
    file: Path | None = Field(None, description="A model file, which is watched as the served one is")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads `NAME=FILE_OR_METHOD:10%`.

        >>> Variant.parse("simple=nearby:12.5%")
        Variant(name='simple', share=0.125, method='nearby', file=None)
        """
        if not (found := _VARIANT.fullmatch(text)) or not float(found["percent"]):
            raise InputError(f"--variant cannot be {text!r}. Give NAME=FILE_OR_METHOD:SHARE, as in walks=tlorw:10%.")
        name, source, share = found["name"], found["source"], float(found["percent"]) / 100
        if Path(source).is_file() or not source.isidentifier():
            return cls(name=name, share=share, file=Path(source).absolute())
        method_class(source)
        return cls(name=name, share=share, method=source.casefold())


class Experiment(BaseModel, frozen=True):
    """Splits the users between some variants and the served model, which is the control."""

    variants: tuple[Variant, ...]

    @classmethod
    def parse(cls, texts: Iterable[str]) -> Self:
        """Reads the values of `--variant`, whose order changes nothing."""
        experiment = cls(variants=tuple(sorted(map(Variant.parse, texts), key=lambda variant: variant.name)))
        if len(experiment.shares) <= len(experiment.variants):
            raise InputError(f"Each --variant needs a name of its own, and {CONTROL!r} is the served model's.")
        if experiment.shares[CONTROL] < 1e-9:
            raise InputError("The variants leave no users for the served model. Give shares that add up to under 100%.")
        return experiment

    @cached_property
    def shares(self) -> dict[str, float]:
        """Returns the share of the users that each side gets, the control first."""
        shares = {variant.name: variant.share for variant in self.variants}
        return {CONTROL: 1 - sum(shares.values())} | shares

    @cached_property
    def id(self) -> str:
        """Identifies these variants and shares, wherever each replica keeps the files."""
        sides = [(each.name, each.share, each.file.name if each.file else each.method) for each in self.variants]
        return hashlib.blake2b(repr(sides).encode(), digest_size=8).hexdigest()

    @cached_property
    def _salt(self) -> str:
        return ",".join(self.shares)

    def assign(self, user: str) -> Variant | None:
        """Returns the user's variant, or None for the control.

        The draw depends only on the user's id and the variants' names. So replicas agree, raising the share of a lone
        variant keeps its users, and an experiment with new names draws afresh.
        """
        digest = hashlib.blake2b(f"{self._salt}\n{user}".encode(), digest_size=8).digest()
        draw = int.from_bytes(digest) / 2**64
        for variant in self.variants:
            if draw < variant.share:
                return variant
            draw -= variant.share
        return None
