"""The check that the weights of a mixture leave something for its main part."""

from typing import ClassVar, Self

from pydantic import model_validator

from placewalk.methods.base import Method


class WeightedParts(Method):
    """Adds up several scores. The parameters in `part_weights` weigh all but the main one, which gets the rest."""

    part_weights: ClassVar[tuple[str, ...]]

    @property
    def main_weight(self) -> float:
        """Returns 1 less the weights of the other parts."""
        return 1 - sum(getattr(self, name) for name in self.part_weights)

    @model_validator(mode="after")
    def _leaves_no_negative_weight(self) -> Self:
        if self.main_weight < 0:
            raise ValueError(f"{' and '.join(self.part_weights)} should add up to 1 at most")
        return self
