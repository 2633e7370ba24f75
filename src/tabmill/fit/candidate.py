"""One model to try: a family, its parameters and its preparation."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from tabmill.families import family
from tabmill.families.family import Family, Params
from tabmill.families.view import View
from tabmill.prepare import STEPS
from tabmill.prepare.imbalance import Imbalance
from tabmill.prepare.recipe import Recipe


@dataclass(frozen=True)
class Candidate:
    family_name: str
    params: Params
    recipe: Recipe
    label: str
    imbalance: Imbalance | None = None
    log_target: bool = False
    checkpoints: list[int] = field(default_factory=list)
    """Round counts at which it is scored, until it stops improving."""
    cost: float = 1.0
    toll: float = 0.0003
    """The share of a blend's loss that it must save, to be worth its bytes and scoring time."""

    @cached_property
    def family(self) -> Family:
        return family(self.family_name)

    def to_json(self) -> dict[str, Any]:
        steps = [(name, step.model_dump()) for name, step in self.recipe.steps]
        return self.__getstate__() | {"recipe": [steps, asdict(self.recipe.view)]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Candidate":
        steps, view = stored["recipe"]
        recipe = Recipe(
            tuple((name, STEPS[name](**options)) for name, options in steps), View(**view)
        )
        return replace(cls(**stored), recipe=recipe)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "family"}

    @property
    def shares_with(self) -> str:
        """Equal for candidates that the family's shortcut can score together."""
        shared = (
            self.family.shortcut.params if self.family.shortcut and not self.checkpoints else None
        )
        own = (
            self.label
            if shared is None
            else {k: v for k, v in self.params.items() if k not in shared}
        )
        return repr((self.family_name, self.recipe.key, self.log_target, own))
