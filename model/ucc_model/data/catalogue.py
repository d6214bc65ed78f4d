"""What is known of items beside their interactions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ucc_model.arrays import Floats
from ucc_model.data.attributes import Attributes
from ucc_model.data.text import Text, traits_of

REMEMBERED_SECONDS = 365 * 86_400
"""For how long a catalogue knows that an item arrived or was dropped."""


@dataclass(frozen=True)
class Catalogue:
    titles: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    listed: list[str] | None = None
    """The ids in the user's items file. With one, no other item is recommended."""
    listed_at: float = 0.0
    attributes: Attributes = field(default_factory=Attributes)
    descriptions: dict[str, str] = field(default_factory=dict)
    vectors: dict[str, Floats] = field(default_factory=dict)
    """The shop's own embeddings. While it changes their model, their lengths may differ."""
    arrived: dict[str, float] = field(default_factory=dict)
    """When an items file first listed each product that was new. The first file has none."""
    dropped: dict[str, float] = field(default_factory=dict)
    """When an items file left out each item that the file before it had listed."""

    def following(self, earlier: "Catalogue", with_history: Iterable[str]) -> "Catalogue":
        """With the arrivals and drops since `earlier`. An item with a history is not new."""
        if self.listed is None or earlier.listed is None:
            return self
        now, listed, before = self.listed_at, set(self.listed), set(earlier.listed)
        new = sorted(listed.difference(before, earlier.dropped, with_history))
        arrived = dict.fromkeys(new, now) | earlier.arrived
        dropped = earlier.dropped | dict.fromkeys(sorted(before - listed), now)
        since = now - REMEMBERED_SECONDS
        return replace(
            self,
            arrived={id_: at for id_, at in arrived.items() if at > since},
            dropped={id_: at for id_, at in dropped.items() if at > since and id_ not in listed},
        )

    def text(self, item_id: str) -> Text:
        return Text(
            self.titles.get(item_id, ""),
            self.categories.get(item_id, ()),
            self.descriptions.get(item_id, ""),
            traits_of(self.attributes.of(item_id)),
            self.vectors.get(item_id),
        )

    def under(self, newer: "Catalogue") -> "Catalogue":
        """This catalogue with whatever `newer` says laid over it. Attributes go as a whole."""
        listing = self if newer.listed is None else newer
        return Catalogue(
            self.titles | newer.titles,
            self.categories | newer.categories,
            listing.listed,
            listing.listed_at,
            newer.attributes if newer.attributes.columns else self.attributes,
            self.descriptions | newer.descriptions,
            self.vectors | newer.vectors,
        )
