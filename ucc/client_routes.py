"""Each route of the service as a method, written once for the client and its async twin."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, Unpack, overload
from urllib.parse import quote

from pydantic import TypeAdapter

from ucc_model.data.attribute_values import Value
from ucc_service.api.list_schemas import (
    BasketOptions,
    ListOptions,
    Recommendations,
    Scenario,
    Scenarios,
    SimilarItems,
    ViewerOptions,
)
from ucc_service.api.result_schemas import Results, ResultsOptions
from ucc_service.api.schemas import (
    Erased,
    EventCounts,
    FoundItems,
    Health,
    Item,
    Patched,
    Refreshed,
    RefreshedItem,
    Removed,
)
from ucc_service.api.user_schemas import Audience, AudienceOptions, Merged, UserData

if TYPE_CHECKING:
    from ucc.client import AsyncClient, Client

P = ParamSpec("P")
T = TypeVar("T")
Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    read: Callable[[bytes], T]
    query: Fields | None = None
    body: Fields | None = None


class Endpoint(Generic[P, T]):
    """Turns a method that describes a call into one that sends it, or that is to be awaited."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        self._describe, self.__doc__ = describe, describe.__doc__

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, client: "AsyncClient", owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        @wraps(self._describe)
        def method(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client.send(self._describe(client, *args, **kwargs))

        return method.__get__(client, owner)


class Routes:
    """The API's documentation says what each takes and gives."""

    @Endpoint
    def recommend(
        self,
        user_id: str | None = None,
        basket: Sequence[str] = (),
        **options: Unpack[BasketOptions],
    ) -> Call[Recommendations]:
        """For a user, a basket of item ids, or both. With `among`, it sorts those ids."""
        if user_id is not None and not basket and not options:
            return Call("GET", _path("recommend", user_id), _as(Recommendations))
        body = {"user_id": user_id, "item_ids": basket, **options}
        return Call("POST", "/recommend", _as(Recommendations), body=body)

    @Endpoint
    def similar(self, item_id: str, **options: Unpack[ViewerOptions]) -> Call[SimilarItems]:
        return Call("GET", _path("similar", item_id), _as(SimilarItems), options)

    @Endpoint
    def together(self, item_id: str, **options: Unpack[ViewerOptions]) -> Call[SimilarItems]:
        return Call("GET", _path("together", item_id), _as(SimilarItems), options)

    @Endpoint
    def trending(self, **options: Unpack[ViewerOptions]) -> Call[Recommendations]:
        return Call("GET", "/trending", _as(Recommendations), options)

    @Endpoint
    def new(self, **options: Unpack[ViewerOptions]) -> Call[Recommendations]:
        return Call("GET", "/new", _as(Recommendations), options)

    @Endpoint
    def buy_again(self, user_id: str, **options: Unpack[ListOptions]) -> Call[Recommendations]:
        return Call("GET", _path("buy-again", user_id), _as(Recommendations), options)

    @Endpoint
    def audience(self, item_id: str, **options: Unpack[AudienceOptions]) -> Call[Audience]:
        return Call("GET", _path("audience", item_id), _as(Audience), options)

    @Endpoint
    def add_events(self, events: Iterable[Fields]) -> Call[EventCounts]:
        """Each has `user_id` and `item_id`, and may have `type`, `timestamp` and more."""
        return Call("POST", "/events", _as(EventCounts), body={"events": list(events)})

    @Endpoint
    def cold_refresh(self, items: Iterable[Fields] | None = None) -> Call[list[RefreshedItem]]:
        """Each has `item_id` and its evidence. With none: every cold item with new events."""
        body = {"items": None if items is None else list(items)}
        return Call("POST", "/items/cold-refresh", lambda got: _as(Refreshed)(got).items, body=body)

    @Endpoint
    def item(self, item_id: str) -> Call[Item]:
        return Call("GET", _path("items", item_id), _as(Item))

    @Endpoint
    def search_items(self, q: str = "", k: int | None = None, offset: int = 0) -> Call[FoundItems]:
        return Call("GET", "/items", _as(FoundItems), {"q": q, "k": k, "offset": offset})

    @Endpoint
    def update_item(
        self,
        item_id: str,
        hidden: bool | None = None,
        title: str | None = None,
        categories: Sequence[str] | None = None,
        description: str | None = None,
        attributes: Mapping[str, Value | None] | None = None,
        vector: Iterable[float] | None = None,
    ) -> Call[Item]:
        """What is not given stays."""
        body = {
            "hidden": hidden,
            "title": title,
            "categories": categories,
            "description": description,
            "attributes": attributes,
            "vector": None if vector is None else list(map(float, vector)),
        }
        return Call("PATCH", _path("items", item_id), _as(Item), body=body)

    @Endpoint
    def update_items(self, items: Iterable[Fields]) -> Call[Patched]:
        """Each has `item_id` and any of what `update_item` takes."""
        return Call("PATCH", "/items", _as(Patched), body={"items": list(items)})

    @Endpoint
    def hide(self, item_ids: Sequence[str], hidden: bool = True) -> Call[None]:
        if isinstance(item_ids, str):
            raise TypeError("item_ids is a list of ids, not one id")
        items = [{"item_id": id_, "hidden": hidden} for id_ in item_ids]
        return Call("PATCH", "/items", lambda _: None, body={"items": items})

    @Endpoint
    def remove_item(self, item_id: str) -> Call[Removed]:
        return Call("DELETE", _path("items", item_id), _as(Removed))

    @Endpoint
    def user(self, user_id: str) -> Call[UserData]:
        return Call("GET", _path("users", user_id), _as(UserData))

    @Endpoint
    def merge_users(self, visitor: str, into: str) -> Call[Merged]:
        return Call("POST", "/users/merge", _as(Merged), body={"from": visitor, "into": into})

    @Endpoint
    def erase_user(self, user_id: str) -> Call[Erased]:
        return Call("DELETE", _path("users", user_id), _as(Erased))

    @Endpoint
    def scenarios(self) -> Call[dict[str, Scenario]]:
        return Call("GET", "/scenarios", lambda got: _as(Scenarios)(got).scenarios)

    @Endpoint
    def scenario(self, name: str) -> Call[Scenario]:
        return Call("GET", _path("scenarios", name), _as(Scenario))

    @Endpoint
    def put_scenario(self, name: str, **options: Unpack[Scenario]) -> Call[Scenario]:
        return Call("PUT", _path("scenarios", name), _as(Scenario), body=options)

    @Endpoint
    def delete_scenario(self, name: str) -> Call[Scenario]:
        return Call("DELETE", _path("scenarios", name), _as(Scenario))

    @Endpoint
    def results(self, **options: Unpack[ResultsOptions]) -> Call[Results]:
        return Call("GET", "/results", _as(Results), options)

    @Endpoint
    def health(self) -> Call[Health]:
        return Call("GET", "/healthz", _as(Health))

    @Endpoint
    def ready(self) -> Call[Health]:
        return Call("GET", "/readyz", _as(Health))

    @Endpoint
    def metrics(self) -> Call[str]:
        return Call("GET", "/metrics", bytes.decode)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _as(reply: type[T]) -> Callable[[bytes], T]:
    """Fields that a later release adds to a reply do no harm."""
    adapter: TypeAdapter[T] = _adapter(reply)
    return lambda content: adapter.validate_json(content, extra="allow")


def _path(route: str, id_: str) -> str:
    # Dots too, or the ids "." and ".." would be taken as steps in the path.
    return f"/{route}/{quote(id_, safe='').replace('.', '%2E')}"
