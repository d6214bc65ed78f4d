"""What is known of items beside their interactions."""

from dataclasses import dataclass, field

from ucc_model.arrays import Floats
from ucc_model.data.attributes import Attributes
from ucc_model.data.text import Text, traits_of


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
