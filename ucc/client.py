"""A small typed client for the service."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from ucc_service.api.list_schemas import ListOptions, Recommendations, SimilarItems
from ucc_service.api.schemas import (
    Erased,
    EventCounts,
    Item,
    Refreshed,
    RefreshedItem,
)


class ServiceError(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"{response.status_code}: {response.text}")
        self.status = response.status_code


class Client:
    def __init__(
        self, url: str = "http://127.0.0.1:8000", key: str | None = None, timeout: float = 60
    ) -> None:
        """`key` is the admin key, or the read key for a client that only reads."""
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def recommend(
        self, user_id: str | None = None, basket: Sequence[str] = (), **options: Unpack[ListOptions]
    ) -> Recommendations:
        """For a user, a basket of item ids, or both."""
        if user_id is not None and not basket and not options:
            return Recommendations.model_validate_json(
                self._send("GET", _path("recommend", user_id))
            )
        body = {"user_id": user_id, "item_ids": basket, **options}
        return Recommendations.model_validate_json(self._send("POST", "/recommend", body))

    def similar(self, item_id: str, **options: Unpack[ListOptions]) -> SimilarItems:
        return SimilarItems.model_validate_json(
            self._send("GET", _path("similar", item_id), query=options)
        )

    def add_events(self, events: Iterable[Mapping[str, Any]]) -> EventCounts:
        """Each has `user_id` and `item_id`, and may have `type` and `timestamp`."""
        return EventCounts.model_validate_json(
            self._send("POST", "/events", {"events": list(events)})
        )

    def cold_refresh(self, items: Iterable[Mapping[str, Any]] | None = None) -> list[RefreshedItem]:
        """Each has `item_id` and its evidence. With none: every cold item with new events."""
        body = {"items": None if items is None else list(items)}
        return Refreshed.model_validate_json(self._send("POST", "/items/cold-refresh", body)).items

    def update_item(
        self,
        item_id: str,
        hidden: bool | None = None,
        title: str | None = None,
        categories: Sequence[str] | None = None,
    ) -> Item:
        body = {"hidden": hidden, "title": title, "categories": categories}
        return Item.model_validate_json(self._send("PATCH", _path("items", item_id), body))

    def hide(self, item_ids: Sequence[str], hidden: bool = True) -> None:
        if isinstance(item_ids, str):
            raise TypeError("item_ids is a list of ids, not one id")
        self._send(
            "PATCH", "/items", {"items": [{"item_id": id_, "hidden": hidden} for id_ in item_ids]}
        )

    def erase_user(self, user_id: str) -> Erased:
        return Erased.model_validate_json(self._send("DELETE", _path("users", user_id)))

    def _send(
        self, method: str, path: str, body: object = None, query: Mapping[str, Any] | None = None
    ) -> bytes:
        response = self._http.request(
            method, path, content=None if body is None else to_json(body), params=query
        )
        if not response.is_success:
            raise ServiceError(response)
        return response.content


def _path(route: str, id_: str) -> str:
    # Dots too, or the ids "." and ".." would be taken as steps in the path.
    return f"/{route}/{quote(id_, safe='').replace('.', '%2E')}"
