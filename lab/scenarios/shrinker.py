"""Makes a scenario as plain as it can be while planlint and the oracle still disagree on it."""

from collections.abc import Callable
from pathlib import Path

from .batch import write
from .choices import Recipe
from .generator import Scenario, generate

# Returns those of the scenarios that still show the disagreement.
Test = Callable[[list[Scenario]], list[Scenario]]


def shrink(scenario: Scenario, test: Test) -> Scenario:
    """Each round tries every single simplification in one batch, then those that held together."""
    while True:
        singles = simplified(scenario, [{name} for name in scenario.simplifiable])
        held = sorted(test(singles), key=size)
        if not held:
            return scenario
        steps = [set(one.recipe.plain) for one in held]
        combined = [set().union(*steps[:count]) for count in range(2, len(steps) + 1)]
        scenario = min([held[0], *test(simplified(scenario, combined))], key=size)


def simplified(scenario: Scenario, steps: list[set[str]]) -> list[Scenario]:
    """Leaves out the steps that change nothing, or the same as another."""
    recipe = scenario.recipe
    distinct = {text(recipe): recipe}
    for step in steps:
        plainer = Recipe(recipe.seed, recipe.plain | step)
        distinct.setdefault(text(plainer), plainer)
    return [generate(plainer) for plainer in distinct.values() if plainer != recipe]


def text(recipe: Recipe) -> str:
    return repr(generate(recipe, prefixed=False).stages)


def size(scenario: Scenario) -> int:
    return len(text(scenario.recipe))


def export(scenario: Scenario, case: Path) -> None:
    """Writes the stages as `lab/record` takes them."""
    for stage, files in generate(scenario.recipe, prefixed=False).stages.items():
        write(case / stage, files)
