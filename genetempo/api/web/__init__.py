"""The web page and the API viewer: static files that anyone may fetch. They call only the public routes."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

# The page shares the reports' base style, and offers the bundled example.
_FILES = StaticFiles(
    packages=[(__name__, "assets"), ("genetempo.reports", "assets"), ("genetempo.data", "yeast_cell_cycle")]
)
_NOTHING_ELSE = "default-src 'none'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
_PAGE = f"{_NOTHING_ELSE}; script-src 'self'; style-src 'self'; connect-src 'self'; frame-src 'self'"
_POLICIES = {
    # A report is written into this frame, and narrows the policy to its own scripts. The sandbox keeps it from the key.
    "frame.html": f"{_NOTHING_ELSE}; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "sandbox allow-scripts allow-downloads",
}


@router.get("/")
async def page(request: Request) -> Response:
    return await asset(request, "index.html")


@router.get("/docs")
async def api_viewer(request: Request) -> Response:
    return await asset(request, "docs.html")


@router.get("/assets/{path:path}")
async def asset(request: Request, path: str) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers["Content-Security-Policy"] = _POLICIES.get(path, _PAGE)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never leaves old and new scripts mixed
    return response
