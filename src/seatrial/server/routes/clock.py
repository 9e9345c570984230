"""The server's state, and its clock."""

from typing import Any, Literal

import msgspec
from fastapi import APIRouter, Response

from seatrial.base.errors import InputError
from seatrial.kube.times import resolve_moment
from seatrial.results import units
from seatrial.server.bodies import value_in
from seatrial.server.routes.exchange import Body, answer, takes
from seatrial.server.session import Session
from seatrial.server.settings import Speed


class _ClockRequest(msgspec.Struct, forbid_unknown_fields=True):
    time: float | str | None = None
    within_run: bool = False
    step: Literal[1, -1] | None = None
    playing: bool | None = None
    speed: Speed | None = None


def clock_routes(session: Session) -> APIRouter:
    router = APIRouter(tags=["clock"])

    @router.get("/state")
    async def state() -> Response:
        """The mode, the clock and the warnings. It answers even while the simulation is at work."""
        return answer(session.state())

    @router.get("/verdict")
    def verdict() -> Response:
        """fits, short or unknown, with what is short and why: as in summary.json, if the run ended at this moment."""
        return answer(session.verdict())

    @router.put("/clock", openapi_extra=takes("Any of time (seconds or a moment), step (1 or -1), playing and speed."))
    def set_clock(body: Body) -> Response:
        """Play, pause, step, or go to a moment. The answer is the state once the clock is there."""
        request = _request(value_in(body))
        moment = None if request.time is None else resolve_moment(request.time, session.start)
        if request.playing is False:
            session.set_pace(False, None)
        if moment is not None:
            session.seek(moment, within_run=request.within_run)
        if request.step:
            session.step(request.step)
        session.set_pace(request.playing, request.speed)
        state = session.state()
        if request.within_run and moment is not None and units.seconds(moment - session.start) > state["end"]:
            state["beyond_end"] = units.moment(moment - session.start)
        return answer(state)

    return router


def _request(value: dict[str, Any]) -> _ClockRequest:
    try:
        return msgspec.convert(value, _ClockRequest)
    except msgspec.ValidationError as error:
        problem = str(error).replace("$.", "")[:200]
        raise InputError(f"{problem}; give any of time, step (1 or -1), playing (true or false) and speed") from None
