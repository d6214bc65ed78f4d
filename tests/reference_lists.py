"""What filters and rules mean, in plain Python over dicts. Attributes are by item, then by name."""

import operator
import re
from collections import Counter

from hypothesis import strategies as st

GROUP = "item_group_id"
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def values(attributes, name):
    value = attributes.get(name)
    return [] if value is None else value if isinstance(value, list) else [value]


def holds(attributes, condition):
    name, sign, written = re.fullmatch(r"(\w+)([<>!=]+)(.+)", condition).groups()

    def meets(value, text):
        if isinstance(value, bool):
            return str(value).lower() == text
        return COMPARISONS.get(sign, operator.eq)(
            value, text if type(value) is str else float(text)
        )

    found = any(meets(v, text) for v in values(attributes, name) for text in written.split("|"))
    return found != (sign == "!=")


def variants_of(items, attributes):
    groups = {attributes.get(item, {}).get(GROUP) for item in items} - {None}
    return {item for item, its in attributes.items() if its.get(GROUP) in groups}


def within_caps(items, caps, attributes):
    for name, most in (cap.split(":") for cap in caps):
        counts = Counter(v for item in items for v in values(attributes.get(item, {}), name))
        if max(counts.values(), default=0) > int(most):
            return False
    return True


def check_rules(listed, eligible, options, attributes):
    """That a list from place 1 is as full as it can be, and that each rule holds in it."""
    caps = options.get("max_per", [])
    assert len(set(listed)) == len(listed) <= options["k"] and set(listed) <= eligible
    assert within_caps(listed, caps, attributes)
    pinned = []
    for item, place in (pin.rsplit(":", 1) for pin in options.get("pin", [])):
        if item in eligible:
            pinned.append(item)
            if int(place) <= options["k"]:
                assert listed.index(item) == min(int(place), len(listed)) - 1
    with_a_place = list({*listed, *pinned})
    left_out = (
        item
        for item in eligible - {*with_a_place}
        if within_caps([*with_a_place, item], caps, attributes)
    )

    def is_buried(item):
        return any(holds(attributes.get(item, {}), each) for each in options.get("bury", []))

    ranked = [item for item in listed if item not in pinned]
    lateness = [
        (is_buried(item), bool(variants_of([item], attributes) & {*pinned, *ranked[:at]}))
        for at, item in enumerate(ranked)
    ]
    assert lateness == sorted(lateness)
    if len(listed) < options["k"]:
        assert not any(left_out)
    elif lateness and lateness[-1][0]:
        assert all(map(is_buried, left_out))


def rules(conditions, caps, items):
    """A strategy for a list's options."""
    condition = st.sampled_from(conditions)
    boost = st.builds("{}:{}".format, condition, st.sampled_from([0.2, 1.5, 4, 100]))
    pin = st.builds("{}:{}".format, st.sampled_from(items), st.sampled_from([1, 4, 30]))
    some = {
        "where": st.lists(condition, min_size=1, max_size=2),
        "max_per": st.lists(st.sampled_from(caps), min_size=1, max_size=2),
        "boost": st.lists(boost, min_size=1, max_size=2),
        "bury": st.lists(condition, min_size=1, max_size=1),
        "pin": st.lists(pin, min_size=1, max_size=1),
        "exclude": st.lists(st.sampled_from(items), min_size=1, max_size=2),
        "include_seen": st.booleans(),
    }
    return st.fixed_dictionaries({"k": st.sampled_from([3, 20, 70])}, optional=some)
