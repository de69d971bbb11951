"""All the witness rows for artifacts of one tree."""

from collections.abc import Iterator
from functools import cache, partial

from treegen.model.answers import Returns, leaf_answers
from treegen.model.tree import Tree
from treegen.verification.witnesses.probes import Probe, Prober
from treegen.verification.witnesses.rows import Sample, witnesses
from treegen.verification.witnesses.rule_probes import evenly, list_probes
from treegen.verification.witnesses.split_probes import SplitProbes

# The effort that is spent on near misses, shared among a tree's nodes.
_MOST_SEARCHES = 4_000
# One piece of code writes every rule, so a longer list is sampled.
MOST_PROBED_RULES = 200


class Witnesses:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._effort = max(1, _MOST_SEARCHES // len(tree.nodes))
        self._prober = Prober(tree, self._effort)
        self.sample = cache(self._sample)

    def _sample(self, style: str, returns: Returns) -> Sample:
        return witnesses(self._tree, self._probes(style, returns))

    def _probes(self, style: str, returns: Returns) -> Iterator[Probe]:
        tree, answers = self._tree, leaf_answers(self._tree, returns)
        if style == "nested":
            splits = SplitProbes(tree, answers, self._prober)
            yield from splits.branches()
            yield from splits.fall_throughs(self._effort)
        else:
            choose = partial(evenly, MOST_PROBED_RULES)
            yield from list_probes(tree, style, answers, self._prober, choose)
