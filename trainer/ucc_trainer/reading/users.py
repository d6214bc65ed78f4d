"""Whose each row is. A row without a user is a guest's."""

import numpy as np

from ucc_model.errors import UserError
from ucc_trainer.reading.cells import Column
from ucc_trainer.reading.columns import Columns, clean_ids
from ucc_trainer.reading.lists import LISTS
from ucc_trainer.reading.names import EMAIL, SESSION, VISITOR, is_named

GUEST_WORDS = r"^(guest|anonymous|unknown|\(guest\)|-1|0{8}(-0{4}){3}-0{12})$"


def read_users(columns: Columns, order: Column, guest_id: str | None) -> Column:
    """The best column. Where it is blank: the order's user, or a visitor id or an e-mail."""
    first, *others = columns.ranks("user") or columns.layout.ranks("user", columns.table.names)
    user = clean_ids(columns.use("user", columns.settle("user", first)), "user")
    stand_ins = [rank[0] for rank in others]
    if guest_id != "none" and LISTS not in columns.table.format:
        user = user.blanked(user.matches(GUEST_WORDS))
        if guest_id or _zero_is_every_guest(columns, user, order, stand_ins):
            user = user.map(lambda ids: ids.replace(guest_id or "0", None))
    user = user.filled_within(order)
    for name in stand_ins:
        # A session is a poor user, so it stands in only where few rows have a better one.
        enough = len(user) / 2 if is_named(name, SESSION) else len(user)
        if user.count < enough and is_named(name, f"{VISITOR}|{EMAIL}|{SESSION}|username"):
            user = _with_stand_in(user, clean_ids(columns.use("user", [name]), "user"), order)
    return user


def require_users(columns: Columns, user: Column, item: Column) -> None:
    guests = int(np.count_nonzero(item.filled & ~user.filled))
    if 2 * guests > item.count > guests and not columns.is_given("user"):
        name = columns.used["user"][0]
        raise UserError(
            f"{guests:,} of {item.count:,} rows have no {name!r}. Name a fuller column with "
            f"--user-column, or take those rows as guests' with "
            f"{columns.layout.column_option('user', name)}."
        )


def _with_stand_in(user: Column, stand_in: Column, order: Column) -> Column:
    """A visitor who signs in as one user, and no other, is that user in their earlier rows too."""
    stand_in = stand_in.blanked(stand_in.matches(GUEST_WORDS + "|^0$")).filled_within(order)
    shared = np.isin(stand_in.codes, stand_in.codes[user.varies_within(stand_in)])
    return user.filled_within(stand_in.blanked(shared)).otherwise(stand_in)


def _zero_is_every_guest(columns: Columns, user: Column, order: Column, others: list[str]) -> bool:
    """Shops give all guests the id 0, and research sets count their users from it."""
    zero = user.values.index_of("0")
    if zero is None:
        return False
    is_zero = user.codes == zero
    emails = (columns[name] for name in others if is_named(name, EMAIL))
    if any((email.varies_within(user) & is_zero).any() for email in emails):
        return True
    rows = np.bincount(user.codes[user.filled])
    lead = rows[zero] / np.delete(rows, zero).max(initial=1)
    is_shop = order.count > 0 or is_named(columns.used["user"][0], "(cust|client|buyer).*")
    if sum([is_shop, lead > 2, user.values.index_of("1") is None]) >= 2:
        return len(rows) > 1
    if lead >= 3 and rows[zero] >= user.count / 5:
        raise UserError(
            f"User 0 has {rows[zero]:,} of {user.count:,} rows. If that id stands for every guest, "
            "use --guest-id 0, and if it is one user, --guest-id none."
        )
    return False
