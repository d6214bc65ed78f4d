"""Runs uvicorn. NumPy, FAISS and prometheus_client load later, as they read its settings once."""

import ipaddress
import json
import logging
import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import uvicorn

from ucc_model.errors import UserError
from ucc_service.environment import Environment


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "data", {}),
        }
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line)


LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
    "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["json"], "level": "INFO"},
    "loggers": {name: {"level": "WARNING"} for name in ("alembic", "faiss")},
}


def serve(
    root: Path, host: str, port: int, workers: int, open_reads: bool, root_path: str = ""
) -> None:
    if not (_is_loopback(host) or open_reads or Environment().read_key):
        raise UserError(
            f"On {host}, anyone who can reach the port could read users' lists. "
            "Set UCC_READ_KEY, or pass --open-reads if that is wanted."
        )
    with tempfile.TemporaryDirectory(prefix="ucc-metrics-") as metrics:
        os.environ.update(UCC_HOME=str(root), PROMETHEUS_MULTIPROC_DIR=metrics)
        # A request is too small to share among threads. More workers is the way to more cores.
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        _require_model(root)
        uvicorn.run(
            "ucc_service.api.app:create_app",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            root_path=f"/{root_path.strip('/')}".rstrip("/"),
            log_config=LOGGING,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )


def _require_model(root: Path) -> None:
    """Here a failure is a message. In a worker it would be a traceback."""
    from ucc_service.home import Home
    from ucc_service.runtime.state import live_bundles
    from ucc_service.store.store import Store

    with Store(Home(root)) as store:
        live_bundles(Home(root), store)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
