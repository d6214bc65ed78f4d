"""A PostgreSQL connection that gives up on a frozen server.

The kernel of a frozen server still acknowledges packets, so none of libpq's timeouts ends the wait.
"""

from typing import Any

import psycopg


class ImpatientConnection(psycopg.Connection[Any]):
    patience: float | None = None
    """Seconds to wait for each reply."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.OperationalError:
            self.close()  # a reply may still be on its way
            raise
