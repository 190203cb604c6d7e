"""The seeded source of every random decision."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    """All that a scenario is made from: a seed, and the decisions held to their plainest option."""

    seed: int
    plain: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        if not self.plain:
            return f"s{self.seed}"
        digest = hashlib.sha256(" ".join(sorted(self.plain)).encode()).hexdigest()
        return f"s{self.seed}x{digest[:6]}"


class Choices:
    """Draws each decision from its own name, so that simplifying one leaves the others alone."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.simplifiable: list[str] = []

    def pick(self, name: str, options: Sequence[T]) -> T:
        """The first option is the plainest. Repeat an option to make it likelier."""
        if name in self.recipe.plain:
            return options[0]
        drawn = random.Random(f"{self.recipe.seed} {name}").random()
        chosen = options[int(drawn * len(options))]
        if chosen != options[0]:
            self.simplifiable.append(name)
        return chosen

    def chance(self, name: str, percent: int) -> bool:
        return self.pick(name, [False] * (100 - percent) + [True] * percent)
