"""What is looked for in a file: which roles, under which names, and what the user said of them."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from ucc_model.data.effects import is_event_word
from ucc_model.errors import UserError
from ucc_trainer.reading.names import INTERACTION_ROLES, ITEM_ROLES, is_named, plain
from ucc_trainer.reading.options import ReadOptions

ROW = "\0row"
"""The column of each row's number in its file, under a name that no export has."""
SAMPLE_ROWS = 2_000


class OtherColumnsError(UserError):
    """The file lacks the columns that are needed, or that the options speak of."""


@dataclass(frozen=True)
class Layout:
    roles: Mapping[str, list[str]]
    required: tuple[str, ...]
    given: Mapping[str, str]
    separator: str | None
    header: str | None
    query: str | None
    made_for: Sequence[str]

    @classmethod
    def of_interactions(cls, options: ReadOptions) -> "Layout":
        shape = options.separator, options.header, options.query, options.made_for
        return cls(INTERACTION_ROLES, ("user", "item"), options.columns, *shape)

    @classmethod
    def of_items(cls, options: ReadOptions) -> "Layout":
        shape = options.item_separator, options.item_header, options.item_query
        return cls(ITEM_ROLES, ("item",), options.item_columns, *shape, options.item_made_for)

    @property
    def is_catalogue(self) -> bool:
        return "user" not in self.roles

    def option(self, name: str) -> str:
        """As it is typed for this file, such as `--query` or `--items-query`."""
        return f"--items-{name}" if self.is_catalogue else f"--{name}"

    def column_option(self, role: str, name: str = "NAME") -> str:
        quoted = shlex.quote(name)
        if self.is_catalogue:
            return f"--items-column {role}={quoted}"
        return f"--{role}-column {quoted}"

    def ranks(self, role: str, header: Sequence[str]) -> list[list[str]]:
        """The names that could have the role, in groups that are equally likely, best first."""
        if role in self.given:
            wanted = self.given[role]
            found = [name for name in header if name == wanted]
            found = found or [name for name in header if plain(name) == plain(wanted)]
            return [found] if found else []
        # One column may well be the item and its title.
        taken = {plain(name) for each, name in self.given.items() if {each, role} != _SHARED}
        left, ranks = [name for name in header if plain(name) not in taken], []
        for pattern in self.roles[role]:
            if found := [name for name in left if is_named(name, pattern)]:
                ranks.append(found)
                left = [name for name in left if name not in found]
        return ranks

    def missing(self, header: Sequence[str]) -> list[str]:
        return [role for role in self.required if not self.ranks(role, header)]

    def likeness(self, header: Sequence[str]) -> int:
        """How many roles the row names."""
        return sum(bool(self.ranks(role, header)) for role in self.roles)

    def holds_items(self, names: Iterable[str]) -> bool:
        return bool(self.ranks("item", list(names)))

    def wanted(self, sample: pl.DataFrame) -> list[str]:
        """The columns that are worth reading in full, judging by the first rows."""
        header = [name for name in sample.columns if name != ROW]
        if self.query or self.is_catalogue:
            return header
        named = {name for role in self.roles for rank in self.ranks(role, header) for name in rank}
        return [name for name in header if name in named or holds_types(sample[name])]


_SHARED = {"item", "title"}


def sql_name(name: str) -> str:
    """A column in advice for `--query`, which stands between a shell's double quotes."""
    return name if name.isidentifier() else '\\"' + re.sub(r'["`$!\\]', "", name) + '\\"'


def holds_types(texts: pl.Series) -> bool:
    """Whether most of the first cells are words such as `view` and `dislike`."""
    first = texts.head(SAMPLE_ROWS).drop_nulls()
    distinct = first.unique()
    if len(distinct) > 50:
        return False
    words = [text for text in distinct if is_event_word(text)]
    return 2 * int(first.is_in(words).sum()) > len(first)
