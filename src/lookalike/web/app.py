"""The application: the API's routes, the page's files, and errors as sentences."""

import mimetypes

from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from lookalike import __version__
from lookalike.errors import LookalikeError, UnreadableImageError, UsageError
from lookalike.web.guard import PAGE, PUBLIC, Guard
from lookalike.web.replies import Json, problem
from lookalike.web.routes import (
    analysis,
    categories,
    duplicates,
    exports,
    files,
    images,
    index,
    searches,
)
from lookalike.web.schemas import Problem
from lookalike.web.served import NotFoundError, Served

PROBLEMS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is not this server.",
    404: "There is no such image or upload.",
    409: "The collection is not ready for this; the detail says what it needs.",
    413: "The body is too large.",
    422: "An argument is not allowed, or a picture cannot be read.",
}
STATUSES = {NotFoundError: 404, UsageError: 422, UnreadableImageError: 422, LookalikeError: 409}

mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.


def create_app(served: Served, *, token: str, host: str) -> FastAPI:
    app = FastAPI(
        title="Lookalike",
        version=__version__,
        docs_url=None,  # These two load scripts from another host. The page has its own reference.
        redoc_url=None,
        default_response_class=Json,
        generate_unique_id_function=lambda route: route.name,
        responses={code: {"model": Problem, "description": why} for code, why in PROBLEMS.items()},
        exception_handlers={
            LookalikeError: _explain,
            RequestValidationError: _explain_invalid,
            ClientDisconnect: _explain_cut_short,
        },
    )
    app.state.served = served
    documents_the_token = Security(HTTPBearer(auto_error=False))  # `Guard` is what checks it.
    for routes in (index, images, files, searches, analysis, duplicates, categories, exports):
        app.include_router(routes.router, prefix="/api", dependencies=[documents_the_token])
    app.add_route("/", lambda _: FileResponse(PAGE / "index.html"), include_in_schema=False)
    app.mount(PUBLIC, StaticFiles(directory=PAGE))
    app.add_middleware(Guard, token=token, host=host)
    return app


async def _explain(_: Request, error: LookalikeError) -> Response:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    return problem(status, str(error))


async def _explain_cut_short(_: Request, __: ClientDisconnect) -> Response:
    return problem(400, "The body was cut short. Send it again.")


async def _explain_invalid(_: Request, error: RequestValidationError) -> Response:
    faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:5])
    return problem(422, " ".join(faults))
