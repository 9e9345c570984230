"""How routes take bodies and give answers."""

from typing import Annotated, Any, Literal

import msgspec
import yaml
from fastapi import Depends, Query, Request, Response


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]
Cluster = Annotated[str | None, Query(description="A member's name, where there are members.")]
Format = Annotated[Literal["json", "yaml"], Query(alias="format")]


def takes(description: str) -> dict[str, Any]:
    """The OpenAPI description of a `Body`, which is read the same whatever its Content-Type."""
    content = {media: {"schema": {"type": "object"}} for media in ("application/json", "application/yaml")}
    return {"requestBody": {"description": description, "required": True, "content": content}}


def answer(value: Any, form: str = "json", status: int = 200) -> Response:
    text = msgspec.json.encode(value)
    if form == "json":
        return Response(text, status, media_type="application/json")
    # Decoded again, so that parts which objects share are not written as aliases.
    written = yaml.safe_dump(msgspec.json.decode(text), sort_keys=False, allow_unicode=True, width=1 << 30)
    return Response(written, status, media_type="application/yaml")
