"""The routes that write. Each calls the operation of the same name, and answers once the write is durable."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from placewalk.live.schemas import CheckIn, Friendship, NewVenue
from placewalk.service import limits
from placewalk.service.manager import ModelManager
from placewalk.service.routes.validation import checked_later, one_or_many
from placewalk.storage.store import Unavailable

CheckIns: Any = one_or_many(checked_later(CheckIn), limits.CHECKINS_IN_BATCH)


class _AnyId(PathConvertor):
    regex = "(?s:.*)"  # line breaks too: whoever can check in can be erased


register_url_convertor("id", _AnyId())


class ReceiptResponse(BaseModel):
    recorded: int
    duplicates: int = Field(description="Retries, which count no second time")
    unknown_venues: list[str] = Field(description="Unknown, or private to others: these check-ins wait for a refit")


class Added(BaseModel):
    public: bool = Field(description="False if the privacy rule hides a venue with these details")


def write_routes(manager: ModelManager) -> APIRouter:
    routes, threads = APIRouter(tags=["Writes"]), CapacityLimiter(2)  # one checks its input while the other commits

    async def durably(operation: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        with move_on_after(limits.WRITE_WAIT_S):
            work = partial(operation, *arguments, **named)
            return await to_thread.run_sync(work, limiter=threads, abandon_on_cancel=True)
        raise Unavailable("it does not answer")

    @routes.post("/v1/checkins")
    async def check_in(body: CheckIns) -> ReceiptResponse:
        """Records one check-in, or all or none of an array. Give each an `id`, and it is safe to send again."""
        receipt = await durably(manager.check_in_many, body if isinstance(body, list) else [body])
        return ReceiptResponse(**receipt._asdict())

    @routes.post("/v1/friendships", status_code=204)
    async def add_friendship(pair: Friendship) -> None:
        """Makes two people each other's friend."""
        await durably(manager.add_friendship, pair.user, pair.friend)

    @routes.delete("/v1/friendships", status_code=204)
    async def remove_friendship(pair: Annotated[Friendship, Query()]) -> None:
        """Ends a friendship, fitted or recorded."""
        await durably(manager.remove_friendship, pair.user, pair.friend)

    @routes.post("/v1/venues")
    async def add_venue(new: NewVenue) -> Added:
        """Adds a venue, or reopens a closed one. Details left out stay; new ones of a fitted venue wait for a refit."""
        details = new.model_dump(include={"name", "category", "public"})
        return Added(public=await durably(manager.add_venue, new.venue, (new.lat, new.lon), **details))

    @routes.delete("/v1/venues/{venue:id}", status_code=204)
    async def close_venue(venue: str) -> None:
        """Closes a venue, in this model and in any that is opened later."""
        await durably(manager.close_venue, venue)

    @routes.delete("/v1/users/{user:id}", status_code=204)
    async def erase_user(user: str) -> None:
        """Makes the person a newcomer, in this model and in any that is opened later, and deletes their writes."""
        await durably(manager.erase_user, user)

    return routes
