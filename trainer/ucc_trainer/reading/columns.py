"""Which column holds what, from the names that exports usually have."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ucc_model.errors import UserError

# For each role, ranks of names in lower case without punctuation. The first rank that the
# header has decides, and two columns of that rank are ambiguous.
_KEY = "(id|no|nr|num|number|code|key|uuid)"
_USER = "(user|customer|cust|client|visitor|member|buyer|shopper|reader|reviewer|subscriber)"
_ITEM = "(item|product|prod|article|movie|book|track|song|video|content|post|game|business|stock)"
ITEM_NAMES = [
    f"{_ITEM}{_KEY}|(product|item|lineitem|variant)?sku{_KEY}?|asin|isbn|iid",
    f"{_ITEM}|variantid|ean|upc|gtin",
]
TITLE_NAMES = [f"title|({_ITEM}|lineitem)(title|name)", f"{_ITEM}?description"]
CATEGORY_NAMES = [f"{_ITEM}?categor(y|ies)(name|code)?|genres?", "categoryid|producttype", "tags"]

INTERACTION_ROLES = {
    "user": [
        f"{_USER}{_KEY}|uid",
        f"{_USER}|accountid|userpseudoid",
        f"{_USER}?email(address)?|username",
        "session(id)?",
    ],
    "item": ITEM_NAMES,
    "time": [
        "(event|unix)?timestamp(ms|utc)?|ts|epoch",
        "(order|invoice|purchase|event|transaction|review|sale)(date|datetime)|createdat|datetime",
        "date|day|created|(order|purchase|event|unixreview)time|(ordered|purchased|viewed|paid)at",
        "time",
    ],
    "type": ["(event|interaction|action|behaviou?r)(type|name)?", "type"],
    "rating": [f"({_ITEM}|{_USER}|star|review)?rating|stars"],
    "quantity": ["(lineitem|item|order|product)?(quantity|qty)(ordered)?", "units"],
    "order": [f"(order|invoice|transaction|basket|receipt){_KEY}", "order|invoice"],
    "status": ["(order|financial|payment)status", "status"],
    "title": TITLE_NAMES,
    "categories": CATEGORY_NAMES,
}
ITEM_ROLES = {
    "item": [*ITEM_NAMES, "id"],
    "title": [TITLE_NAMES[0], "name", TITLE_NAMES[1]],
    "categories": CATEGORY_NAMES,
}


@dataclass(frozen=True)
class Layout:
    roles: Mapping[str, list[str]]
    required: tuple[str, ...]
    given: Mapping[str, str]
    """Column names from the user, by role. `none` leaves a role out."""
    option: str = "--{}-column"

    def fits(self, header: Sequence[str]) -> bool:
        return all(self._matches(role, header) for role in self.required)

    def could_use(self, name: str) -> bool:
        return any(self._matches(role, [name]) for role in self.roles)

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """Each role's place in a header that fits."""
        places = {}
        for role in self.roles:
            found, option = self._matches(role, header), self.option.format(role)
            if len(found) > 1:
                names = " and ".join(repr(header[place]) for place in found)
                raise UserError(f"{names} could each be the {role} column. Name one with {option}.")
            if found:
                places[role] = found[0]
            elif self.given.get(role, "none") != "none":
                raise UserError(f"There is no column {self.given[role]!r}, which {option} names.")
        return places

    def misfit(self, rows: Sequence[Sequence[str]]) -> UserError:
        """The error for a file in which none of these rows is a header."""
        closest = max(
            rows,
            key=lambda row: (sum(bool(self._matches(role, row)) for role in self.roles), len(row)),
            default=[],
        )
        missing = [role for role in self.required if not self._matches(role, closest)]
        return UserError(
            f"Found no {' or '.join(missing)} column among {str(list(closest))[:300]}. Give the "
            f"file a header row such as {','.join(f'{role}_id' for role in self.required)}, or use "
            f"{' and '.join(self.option.format(role) for role in missing)}."
        )

    def _matches(self, role: str, header: Sequence[str]) -> list[int]:
        names = [_plain(name) for name in header]
        if role in self.given:
            exact = [place for place, name in enumerate(header) if name == self.given[role]]
            return exact or [
                at for at, name in enumerate(names) if name == _plain(self.given[role])
            ]
        taken = {_plain(name) for name in self.given.values()}
        for pattern in self.roles[role]:
            found = [
                at
                for at, name in enumerate(names)
                if re.fullmatch(pattern, name) and name not in taken
            ]
            if found:
                return found
        return []


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
