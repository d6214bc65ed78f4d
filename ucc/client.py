"""A typed client for the service, and its async twin. `client_routes.py` has their methods."""

import asyncio
import random
import time
from typing import Any, Self, TypeVar

import httpx
from pydantic_core import to_json

from ucc.client_routes import Call, Routes
from ucc_model.limits import RETRY_SECONDS

DEFAULT_URL = "http://127.0.0.1:8000"
CONNECT_SECONDS = 5.0
FIRST_PAUSE = 0.25
"""It doubles with each retry, so three of them bridge a worker's restart."""
PASSING_STATUSES = 502, 503, 504

T = TypeVar("T")


class ServiceError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"{response.status_code}: {response.text}")
        self.status = response.status_code


class Client(Routes):
    def __init__(
        self, url: str = DEFAULT_URL, key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        """
        Args:
            url: With the proxy's path prefix, if it has one.
            key: The admin key, or the read key for a client that only reads.
            timeout: Seconds to wait for each try's reply.
            retries: Further tries after a timeout, a lost connection, 502, 503 or 504.
        """
        self._http, self._retries = httpx.Client(**_settings(url, key, timeout)), retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def send(self, call: Call[T]) -> T:
        request, tries = _request(self._http, call), _Tries(self._retries)
        while True:
            try:
                return _read(call, self._http.send(request))
            except (httpx.TransportError, ServiceError) as error:
                time.sleep(tries.pause_after(error))


class AsyncClient(Routes):
    """The same methods, to be awaited."""

    def __init__(
        self, url: str = DEFAULT_URL, key: str | None = None, timeout: float = 60, retries: int = 3
    ) -> None:
        self._http, self._retries = httpx.AsyncClient(**_settings(url, key, timeout)), retries

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, call: Call[T]) -> T:
        request, tries = _request(self._http, call), _Tries(self._retries)
        while True:
            try:
                return _read(call, await self._http.send(request))
            except (httpx.TransportError, ServiceError) as error:
                await asyncio.sleep(tries.pause_after(error))


class _Tries:
    """Any request may be sent again, but only while the service would know it for a repeat."""

    def __init__(self, retries: int) -> None:
        self._left, self._pause = retries, FIRST_PAUSE
        self._deadline = time.monotonic() + RETRY_SECONDS / 2

    def pause_after(self, error: Exception) -> float:
        """Raises the error if no further try is due."""
        is_lasting = isinstance(error, ServiceError) and error.status not in PASSING_STATUSES
        pause = self._pause * random.uniform(1, 1.5)  # so that clients do not return in step
        if is_lasting or self._left < 1 or time.monotonic() + pause > self._deadline:
            raise error
        self._left, self._pause = self._left - 1, 2 * self._pause
        return pause


def _settings(url: str, key: str | None, timeout: float) -> dict[str, Any]:
    authorization = {"Authorization": f"Bearer {key}"} if key else {}
    return {
        "base_url": url,
        "headers": {"Content-Type": "application/json", **authorization},
        "timeout": httpx.Timeout(timeout, connect=min(timeout or CONNECT_SECONDS, CONNECT_SECONDS)),
    }


def _request(http: httpx.Client | httpx.AsyncClient, call: Call[T]) -> httpx.Request:
    query = {name: value for name, value in (call.query or {}).items() if value is not None}
    content = None if call.body is None else to_json(call.body)
    return http.build_request(call.method, call.path, content=content, params=query or None)


def _read(call: Call[T], response: httpx.Response) -> T:
    if not response.is_success:
        raise ServiceError(response)
    return call.read(response.content)
