"""What an event's type means. Files and HTTP share this one definition."""

import re
from collections.abc import Mapping
from enum import IntEnum

from ucc_model.errors import UserError

UNTYPED = "interaction"
"""The type of an event that has none."""
VOID = "void_order"
"""A file's row of a cancelled, refunded or failed order. It undoes that very order and no more."""


class Effect(IntEnum):
    LIKE = 0
    """Shapes taste and trend, and counts as seen for as long as `ucc seen` says."""
    UNDO = 1
    """Takes back the matching earlier like."""
    DISLIKE = 2
    """Takes back all of the pair's likes, and keeps the item off the user's lists."""
    SEEN = 3
    """Keeps the item off the user's lists, and says nothing of taste."""
    IGNORE = 4
    """Changes no list."""

    def __str__(self) -> str:
        return self.name.lower()


DEFAULT_EFFECTS = {
    "purchase": Effect.LIKE,
    "view": Effect.LIKE,
    "cart": Effect.LIKE,
    "undo": Effect.UNDO,
    VOID: Effect.UNDO,
    "dislike": Effect.DISLIKE,
    "seen": Effect.SEEN,
    "own": Effect.SEEN,
    "impression": Effect.IGNORE,
    "view_item_list": Effect.IGNORE,
    "product_list_viewed": Effect.IGNORE,
    "view_promotion": Effect.IGNORE,
    "promotion_viewed": Effect.IGNORE,
}
_UNDO_WORDS = re.compile("return(?!ing)|refund|cancel|fail|remov|^un(like|fav|save|bookmark)")
# For a type that is not named above. The first match decides, and no match is a like.
_BY_WORDS = [
    (_UNDO_WORDS, Effect.UNDO),
    (re.compile("dislike|thumbs?down|downvote|notinterested"), Effect.DISLIKE),
    (re.compile("impressions?$"), Effect.IGNORE),
]
_EVENT_WORD = re.compile(
    "(product|item|order|page|detail)?"
    "(view|click|purchase|buy|bought|pv|fav|favou?rite|(dis|un)?like|thumbs?(up|down)|(up|down)vote"
    "|return|refund|impression|(add|added|remove|removed)?(to|from)?(cart|basket|wishlist))"
    "(e?d|s)?(product|item)?"
)
_ORDER_STOPPED = re.compile("cancel|fail")

# The step of shopping that a type speaks of. The first match decides, and no match is a purchase.
_STEPS = {
    "wishlist": re.compile("wish|favou?rite|bookmark|save"),
    "rating": re.compile("like|star|review|rat(e|ing)"),
    "cart": re.compile("cart|basket|bag|add|checkout(?!complete)|remov"),
    "view": re.compile("view|click|detail|select"),
}


def type_name(written: str) -> str:
    """A type as it is stored and shown: `Order Refunded` becomes `order_refunded`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", written)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower())) or written.strip() or UNTYPED


def type_key(written: str) -> str:
    """What all spellings of one type share, so that `addtocart` is `add_to_cart` too."""
    return type_name(written).replace("_", "")


def parse_effect(name: str) -> Effect:
    try:
        return Effect[name.strip().upper()]
    except KeyError:
        choices = ", ".join(map(str, Effect))
        raise UserError(f"There is no effect {name!r}. Use {choices}.") from None


class Effects:
    """Each type's effect: the user's own choices, laid over the defaults."""

    def __init__(self, chosen: Mapping[str, str] | None = None) -> None:
        """`chosen` maps types to effects' names, as `ucc types` stores them."""
        self.chosen = {type_name(type_): name for type_, name in (chosen or {}).items()}
        self.named = DEFAULT_EFFECTS | {
            type_: parse_effect(name) for type_, name in self.chosen.items()
        }
        self._by_key = {type_key(type_): effect for type_, effect in self.named.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Effects) and self._by_key == other._by_key

    def of(self, type_: str) -> Effect:
        key = type_key(type_)
        by_words = (effect for words, effect in _BY_WORDS if words.search(key))
        return self._by_key.get(key, next(by_words, Effect.LIKE))


def is_event_word(written: str) -> bool:
    """Whether a word is one that logs use for a type, such as `view` or `Thumbs Down`."""
    return _EVENT_WORD.fullmatch(type_key(written)) is not None


def step_of(type_: str) -> str:
    """Whether a type speaks of a wishlist, a rating, a cart, a view or else a purchase."""
    key = type_key(type_)
    return next((step for step, words in _STEPS.items() if words.search(key)), "purchase")


def can_undo(undo_type: str, like_type: str) -> bool:
    """A return takes back a purchase and a removal a cart event. Other undos take back any like."""
    step = step_of(undo_type)
    names_no_step = step == "purchase" and not _UNDO_WORDS.search(type_key(undo_type))
    return names_no_step or step == step_of(like_type)


def stays_within_order(undo_type: str) -> bool:
    """A cancelled or failed order undoes no other order. A return often has a number of its own."""
    return bool(_ORDER_STOPPED.search(type_key(undo_type)))
