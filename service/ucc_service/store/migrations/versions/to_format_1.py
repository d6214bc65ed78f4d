"""One table for all records. Release 0.1 made it without Alembic, so it may be there already."""

from alembic import op
from sqlalchemy import BigInteger, Double, Integer, Text

from ucc_service.store.tables import required

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "ucc_head",
        required("format", Integer),
        required("position", BigInteger),
        if_not_exists=True,
    )
    op.execute("INSERT INTO ucc_head SELECT 1, 0 WHERE NOT EXISTS (SELECT 1 FROM ucc_head)")
    op.create_table(
        "ucc_log",
        required("position", BigInteger),
        *(required(name, Text) for name in ("kind", "subject", "item", "detail", "value")),
        required("time", Double),
        if_not_exists=True,
    )
