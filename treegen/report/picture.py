"""The picture of a tree, cut into parts that each fit a page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush, nlargest

from treegen.model.tree import Tree
from treegen.rules.conditions import Condition
from treegen.rules.paths import Branch
from treegen.rules.wording import describe_conditions

MOST_DRAWN_VALUES = 6
_LEVELS_IN_PART = 5
_ROWS_IN_PART = 16
_MOST_BRANCHES = 60
# Enough for a whole tree of 2,000 leaves. Past it, the rule table has the rest.
_MOST_CARDS = 5_000
_MOST_SHARES = 5


@dataclass
class Card:
    """One node in the picture."""

    node: int
    children: list["Card"] = field(default_factory=list)
    # Branches of a very wide split that are not drawn.
    left_out: int = 0
    # The part that continues from this node, counted from 1.
    continued: int | None = None


@dataclass
class Part:
    root: Card
    # The part that this one continues from.
    parent: int | None
    # What holds for every row that gets here.
    reached_when: str


def picture(tree: Tree, branches: Mapping[int, Branch]) -> list[Part]:
    """The parts, root first. Those that most rows reach come before the others."""
    parts: list[Part] = []
    waiting: list[tuple[int, int, Card, int | None]] = [(0, 0, Card(0), None)]
    cards = 0
    while waiting and cards < _MOST_CARDS:
        _, node, stub, parent = heappop(waiting)
        parts.append(Part(Card(node), parent, _path_wording(tree, branches, node)))
        stub.continued = len(parts)
        drawn = _fill(tree, branches, parts[-1].root)
        cards += len(drawn)
        for card in drawn:
            if branches[card.node].children and not card.children:
                rows = tree.nodes[card.node].support
                heappush(waiting, (-rows, card.node, card, len(parts)))
    return parts


def largest_shares(tree: Tree, node: int) -> list[tuple[int, float]]:
    """The classes of a node's training rows, with their shares, in class order."""
    shares = tree.probabilities(node) if any(tree.nodes[node].counts) else None
    present = [(i, share) for i, share in enumerate(shares or ()) if share]
    return sorted(nlargest(_MOST_SHARES, present, key=lambda item: item[1]))


def _path_wording(tree: Tree, branches: Mapping[int, Branch], node: int) -> str:
    # A branch's condition includes those above it on its column, so the lowest is enough.
    lowest: dict[str, Condition] = {}
    while node:
        if condition := branches[node].condition:
            lowest.setdefault(condition.column, condition)
        node = tree.parents[node]
    return describe_conditions(reversed(lowest.values()), MOST_DRAWN_VALUES)


def _fill(tree: Tree, branches: Mapping[int, Branch], root: Card) -> list[Card]:
    """Open nodes breadth first while the part has room. Returns all its cards."""
    cards, rows = [(root, 0)], 1
    for card, level in cards:
        children = branches[card.node].children
        if not children or level == _LEVELS_IN_PART:
            continue
        if level and rows + len(children) - 1 > _ROWS_IN_PART:
            continue
        rows += len(children) - 1
        kept = set(
            nlargest(_MOST_BRANCHES, children, key=lambda c: tree.nodes[c].support)
        )
        card.children = [Card(child) for child in children if child in kept]
        card.left_out = len(children) - len(kept)
        cards += [(child, level + 1) for child in card.children]
    return [card for card, _ in cards]
