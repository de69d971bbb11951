"""The tree as nested choices, with branches that return the same thing merged."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from treegen.model.answers import Answer
from treegen.model.tree import Column, Split, Tree
from treegen.rules.conditions import (
    Among,
    Between,
    Condition,
    branch_conditions,
    is_empty,
    is_everything,
)
from treegen.rules.regions import join


@dataclass(frozen=True, eq=False, slots=True)
class Leaf:
    value: Answer
    height: int = 0
    leaves: int = 1
    rank: int = 0


class Arm(NamedTuple):
    condition: Condition
    then: "Step"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Choice:
    """Disjoint arms on one column, and a fallback for every other value.

    No arm is negated. An arm takes missing values only where a category split gives
    them their own way; in every other case they fall back.
    """

    column: Column
    arms: tuple[Arm, ...]
    fallback: "Step"
    # The choices on the longest path down, and the number of paths.
    height: int
    leaves: int
    # The levels of nesting needed if the deepest branch goes last: the Strahler number.
    rank: int

    @property
    def below(self) -> list["Step"]:
        return [self.fallback, *(arm.then for arm in self.arms)]


# Equal steps are one object, so they compare by identity, without recursion.
Step = Leaf | Choice


def nest(tree: Tree, answers: Mapping[int, Answer]) -> Step:
    """The root step. `answers` gives what each leaf returns."""
    interned: dict[Any, Step] = {}
    conditions: dict[Split, list[Condition]] = {}
    steps: dict[int, Step] = {}
    for index in reversed(range(len(tree.nodes))):
        node = tree.nodes[index]
        if (split := node.split) is None:
            value = answers[index]
            if value not in interned:
                interned[value] = Leaf(value)
            steps[index] = interned[value]
            continue
        column = tree.columns[split.column]
        if split not in conditions:
            conditions[split] = branch_conditions(column, split)
        below = [steps.pop(child) for child in node.children]
        fallback = below[split.otherwise]
        arms = _merge(
            Arm(condition, then)
            for condition, then in zip(conditions[split], below, strict=True)
            if then is not fallback and not is_empty(condition)
        )
        if whole := [then for condition, then in arms if is_everything(condition)]:
            # True, false and missing all go one way, so nothing is left to fall back.
            arms, fallback = (), whole[0]
        if arms and (arms, fallback) not in interned:
            interned[arms, fallback] = choice(column, arms, fallback)
        steps[index] = interned[arms, fallback] if arms else fallback
    return steps[0]


def choice(column: Column, arms: tuple[Arm, ...], fallback: Step) -> Choice:
    below = [fallback, *(arm.then for arm in arms)]
    height = 1 + max(step.height for step in below)
    leaves = sum(step.leaves for step in below)
    *_, second, first = sorted(step.rank for step in below)
    return Choice(column, arms, fallback, height, leaves, max(first, second + 1))


def bottom_up(root: Step) -> list[Step]:
    """Each distinct step, after all that are below it."""
    steps, seen = [root], {root}
    for step in steps:
        if isinstance(step, Choice):
            fresh = [s for s in dict.fromkeys(step.below) if s not in seen]
            steps += fresh
            seen.update(fresh)
    return sorted(steps, key=lambda step: step.height)


def tested_columns(root: Step) -> set[str]:
    return {s.column.name for s in bottom_up(root) if isinstance(s, Choice)}


def in_order(arms: Iterable[Arm]) -> list[Arm]:
    """Arms for first-match use: a lower bound goes if earlier arms took all below it."""
    relaxed = []
    taken = -math.inf
    for condition, then in arms:
        if isinstance(condition, Between) and condition.low == taken:
            taken = condition.high
            if taken < math.inf:
                condition = condition._replace(low=-math.inf)
        relaxed.append(Arm(condition, then))
    return relaxed


def _merge(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    ranges: list[Arm] = []
    groups: dict[Step, list[Among]] = {}
    for condition, then in arms:
        if isinstance(condition, Among):
            groups.setdefault(then, []).append(condition)
            continue
        last: Any = ranges[-1] if ranges else None
        if last and last.then is then and last.condition.high == condition.low:
            ranges[-1] = Arm(last.condition._replace(high=condition.high), then)
        else:
            ranges.append(Arm(condition, then))
    return (*ranges, *(Arm(join(group), then) for then, group in groups.items()))
