r"""Conditions and rules as they are written. They are parsed as data, and never run.

where, bury   price<20   brand=acme|bolt   region!=US   size=S\|M
boost         brand=acme:2
max_per       brand:2
pin           teapot:1
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ucc_model.ranking.query import QueryError

LARGEST_FACTOR = 100
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==?|<|>)(.+)", re.DOTALL)
_BAR = re.compile(r"(?<!\\)\|")
_COUNT = re.compile(r"[1-9][0-9]{0,5}")
_FACTOR = re.compile(r"[0-9]*\.?[0-9]+")


class Condition(NamedTuple):
    name: str
    operator: str
    values: tuple[str, ...]
    """One, or for = and != several."""
    option: str
    """Where it was given, for an error to name."""


class Boost(NamedTuple):
    condition: Condition
    factor: float


@lru_cache(1024)
def parse_condition(text: str, option: str) -> Condition:
    found = _CONDITION.fullmatch(text.strip())
    if not found:
        raise QueryError(option, f"{text!r} is no condition. Write price<20 or brand=acme|bolt.")
    name, operator, written = found.groups()
    values = tuple(each.strip().replace("\\|", "|") for each in _BAR.split(written))
    if len(values) > 1 and operator[0] in "<>":
        raise QueryError(option, f"In {text!r}, {operator} takes one value.")
    return Condition(name.strip(), "=" if operator == "==" else operator, values, option)


def any_of(name: str, values: Iterable[str]) -> str:
    """The condition that holds where the attribute has one of the values."""
    return f"{name}=" + " | ".join(value.replace("|", "\\|") for value in values)


def parse_boost(text: str) -> Boost:
    condition, _, factor = text.rpartition(":")
    if not (_FACTOR.fullmatch(factor) and 1 / LARGEST_FACTOR <= float(factor) <= LARGEST_FACTOR):
        bounds = f"from {1 / LARGEST_FACTOR} to {LARGEST_FACTOR}"
        raise QueryError("boost", f"{text!r} needs a factor {bounds}. Write brand=acme:2.")
    return Boost(parse_condition(condition, "boost"), float(factor))


def parse_cap(text: str) -> tuple[str, int]:
    """An attribute's name, and how many items may share a value of it."""
    return _name_and_count(text, "max_per", "brand:2")


def parse_pin(text: str) -> tuple[str, int]:
    """An item's id, and its place from 1."""
    return _name_and_count(text, "pin", "ITEM_ID:1")


def _name_and_count(text: str, option: str, example: str) -> tuple[str, int]:
    name, _, count = text.rpartition(":")
    if not (name and _COUNT.fullmatch(count)):
        raise QueryError(option, f"{text!r} must end in a number from 1. Write {example}.")
    return name, int(count)
