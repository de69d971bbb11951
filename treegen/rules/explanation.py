"""Why a row got its answer."""

from typing import Literal, NamedTuple

from treegen.model.forms import as_tree
from treegen.model.keys import cell_of
from treegen.model.tree import Column, Tree, Value
from treegen.model.values import read_value
from treegen.model.walk import Row, find_leaf
from treegen.rules.conditions import Condition
from treegen.rules.measures import describe_evidence
from treegen.rules.paths import Rule, leaf_rule
from treegen.rules.regions import region_of
from treegen.rules.wording import describe_condition, describe_name, describe_value

_MOST_VALUES = 12


class Reason(NamedTuple):
    condition: Condition
    # The row's value, as the tree read it.
    value: Value | None
    # "unseen" is a category that no training row had.
    status: Literal["present", "missing", "unseen"]

    def __str__(self) -> str:
        found = "no value" if self.value is None else describe_value(self.value)
        if self.status == "unseen":
            found += ", which training never saw"
        wording = describe_condition(self.condition, _MOST_VALUES)
        return f"{wording}: the row has {found}"


class Explanation(NamedTuple):
    target: str
    rule: Rule
    reasons: tuple[Reason, ...]

    @property
    def label(self) -> Value | None:
        return self.rule.label

    @property
    def missing(self) -> tuple[str, ...]:
        """The columns that the rule tests, and that the row has no value for."""
        return self._columns("missing")

    @property
    def unseen(self) -> tuple[str, ...]:
        """The columns that the rule tests, where the row has a new category."""
        return self._columns("unseen")

    def __str__(self) -> str:
        answer = f"{describe_name(self.target)}: {describe_value(self.label)}"
        lines = [f"{answer}, by rule {self.rule.id} ({describe_evidence(self.rule)})"]
        lines += [f"  {reason}" for reason in self.reasons]
        for what, names in ("A missing", self.missing), ("An unseen", self.unseen):
            if names:
                listed = ", ".join(map(describe_name, names))
                lines.append(f"{what} value decided the route at: {listed}")
        return "\n".join(lines)

    def _columns(self, status: str) -> tuple[str, ...]:
        return tuple(r.condition.column for r in self.reasons if r.status == status)


def explain(tree: Tree, row: Row) -> Explanation:
    """The rule that fires for one row, and each condition beside the row's value."""
    tree = as_tree(tree)
    leaf = find_leaf(tree, row)
    rule = leaf_rule(tree, leaf, region_of(tree, leaf))
    columns = {column.name: column for column in tree.used_columns}
    reasons = (
        _reason(columns[c.column], c, cell_of(row, c.column, tree.confusable_names))
        for c in rule.conditions
    )
    return Explanation(tree.target, rule, tuple(reasons))


def _reason(column: Column, condition: Condition, raw: object) -> Reason:
    value = read_value(column, raw)
    if value is None:
        return Reason(condition, None, "missing")
    unseen = column.values and value not in column.values
    return Reason(condition, value, "unseen" if unseen else "present")
