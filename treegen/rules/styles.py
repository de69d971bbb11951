"""The public `flatten`: a tree's rules in the style asked for."""

from treegen.errors import TreegenError
from treegen.model.forms import as_tree
from treegen.model.tree import Tree
from treegen.rules.paths import Rule, path_rules


def flatten(tree: Tree, style: str = "flat") -> tuple[Rule, ...]:
    """Disjoint rules, one for each leaf; or with "shortest", a first-match list."""
    tree = as_tree(tree)
    if style == "flat":
        return path_rules(tree)
    if style == "shortest":
        from treegen.rules.shortest import shortest_rules

        return shortest_rules(tree)
    raise TreegenError(f"there is no rule style {style!r}; choose flat or shortest")
