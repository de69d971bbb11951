"""Each column's present values and range, from the engine."""

import math
import sys

from treegen.learn.counts.source import Profile
from treegen.learn.counts.sql.relation import Relation


def profile_columns(relation: Relation, where: list[str]) -> dict[str, Profile]:
    number = relation.sql.number
    ends = ["COUNT({0})", "MIN({0})", "MAX({0})"]
    fraction = (
        f"MAX(CASE WHEN ABS({{0}}) < {number(2.0**53)} THEN {{0}} - FLOOR({{0}}) END)"
    )
    asked = {
        name: (
            [*ends, "0" if relation.is_integer(name) else fraction]
            if kind == "number"
            else ends[:1]
        )
        for name, kind in relation.kinds.items()
    }
    profiles = {}
    for name, (present, *rest) in relation.aggregate(
        asked, where, relation.value
    ).items():
        profiles[name] = Profile(present)
        if rest and present:
            low, high, greatest_fraction = rest
            is_exact = relation.is_exact(name) or max(-low, high) < 2**53
            finite = math.isfinite(low) and math.isfinite(high)
            whole = finite and is_exact and not greatest_fraction
            profiles[name] = Profile(present, low, high, whole, finite)

    # Infinite values are rare, so only their columns are scanned for finite ends.
    if_finite = f"CASE WHEN ABS({{0}}) <= {number(sys.float_info.max)} THEN {{0}} END"
    again = {
        n: [f"MIN({if_finite})", f"MAX({if_finite})"]
        for n in asked
        if not profiles[n].finite
    }
    for name, (low, high) in relation.aggregate(again, where, relation.value).items():
        profiles[name] = profiles[name]._replace(low=low, high=high)
    return profiles
