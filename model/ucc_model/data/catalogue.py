"""What is known of items beside their interactions."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Catalogue:
    titles: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    listed: list[str] | None = None
    """The ids in the user's items file. With one, no other item is recommended."""
    listed_at: float = 0.0

    def under(self, newer: "Catalogue") -> "Catalogue":
        """This catalogue with whatever `newer` says laid over it."""
        listing = self if newer.listed is None else newer
        return Catalogue(
            self.titles | newer.titles,
            self.categories | newer.categories,
            listing.listed,
            listing.listed_at,
        )
