"""The web application: the API under /api/v1, and the page."""

import mimetypes
import re
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from seatrial.base.errors import InputError, SeatrialError
from seatrial.base.version import __version__
from seatrial.results.report import ASSETS
from seatrial.server.bodies import BODY
from seatrial.server.guard import RequestGuard
from seatrial.server.http_error import HttpError
from seatrial.server.routes.clock import clock_routes
from seatrial.server.routes.configuration import configuration_routes
from seatrial.server.routes.exchange import answer
from seatrial.server.routes.explain import explain_routes
from seatrial.server.routes.objects import object_routes
from seatrial.server.routes.simulator import simulator_routes
from seatrial.server.session import Session
from seatrial.server.settings import Settings, origin_of
from seatrial.server.views.routes import view_routes

API = "/api/v1"
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
"""The registry of Windows may name others, for which a browser would not run the page."""
_WEB = Path(__file__).parent / "web"
_PLACE = re.compile(rf"{BODY}, line (\d+): ")


def application(session: Session, settings: Settings) -> ASGIApp:
    # FastAPI's pages of documentation load their scripts from the internet.
    app = FastAPI(title="seatrial", version=__version__, openapi_url=None, docs_url=None, redoc_url=None)
    for router in (
        simulator_routes(session, settings.allowed_extenders),
        configuration_routes(session, settings.allowed_extenders),
        object_routes(session),
        clock_routes(session),
        explain_routes(session),
        view_routes(session),
    ):
        app.include_router(router, prefix=API)

    @app.get("/openapi.json", include_in_schema=False)
    @app.get(f"{API}/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return answer(app.openapi())

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_WEB / "index.html")

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static/kit", StaticFiles(directory=ASSETS / "kit"))
    app.mount("/static", StaticFiles(directory=_WEB))
    for failure in (SeatrialError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(failure, _as_message)
    origins = [origin_of(each) for each in settings.cors_allowed_origin_list]
    return RequestGuard(CORSMiddleware(app, origins, ["*"], ["*"], allow_credentials=True), settings)


async def _as_message(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"{error.detail}: {request.method} {request.url.path[:200]}; see {API}/openapi.json"
        return answer({"message": message}, status=error.status_code)
    if isinstance(error, RequestValidationError):
        message = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
        return answer({"message": message}, status=400)
    if not isinstance(error, SeatrialError):
        return answer({"message": f"a fault in seatrial ({type(error).__name__}); its log has the details"}, status=500)
    status = getattr(error, "status", 400) if isinstance(error, InputError) else 422
    text = str(error).encode(errors="backslashreplace").decode()
    if place := _PLACE.match(text):
        reason = {"reason": error.reason} if isinstance(error, HttpError) and error.reason else {}
        message = f"line {place[1]}: {text[place.end() :]}"
        return answer({"message": message, "line": int(place[1]), **reason}, status=status)
    return answer({"message": text}, status=status)
