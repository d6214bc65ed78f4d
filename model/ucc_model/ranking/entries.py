"""From ranked rows to the entries of a reply."""

from ucc_model.lists.details import add_fields
from ucc_model.ranking.filters import Filters, unknown_among
from ucc_model.ranking.query import Entry, Query
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.stages import Ranked


def entries_of(
    query: Query,
    ranked: Ranked,
    source: str,
    sources: dict[int, str],
    items: ServedItems,
    filters: Filters,
) -> list[Entry]:
    """The query's page. `sources` has the rows whose source is not the list's."""
    page = slice(query.offset, query.offset + query.k)
    ids, rows = items.ids.ids, ranked.rows[page]
    if source not in ("latest", "again") and max(rows, default=0) >= items.trained:
        for row in rows:
            if not items.rankable[row]:
                sources.setdefault(row, "new" if items.eligible[row] else "catalogue")
    listed = list(map(ids.__getitem__, rows))  # in one call, their waits for memory overlap
    entries: list[Entry] = [
        {"item_id": item_id, "score": score, "source": sources.get(row, source)}
        for row, item_id, score in zip(rows, listed, ranked.scores[page], strict=True)
    ]
    if query.among and len(ranked.rows) < page.stop:
        score = ranked.scores[-1] if ranked.scores else 0.0
        first, last = max(0, page.start - len(ranked.rows)), page.stop - len(ranked.rows)
        unknown = unknown_among(query, items)[first:last]
        entries += ({"item_id": id_, "score": score, "source": "unknown"} for id_ in unknown)
    if query.fields:
        add_fields(entries, query.fields, items, filters)
    return entries
