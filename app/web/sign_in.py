"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from app.api.dependencies import TheBackend, bearer_token
from app.errors import UnauthorizedError
from app.web import cookies
from app.web.rendering import render

router = APIRouter(include_in_schema=False)


@router.post("/sign-in", status_code=204)
def sign_in_with_token(
    request: Request,
    response: Response,
    backend: TheBackend,
    token: Annotated[str, Depends(bearer_token)],
) -> None:
    """Another site's form cannot set a header, so it cannot sign a visitor in to its own team."""
    with backend.db.write() as session:
        secret = cookies.sign_ins(request).with_token(session, token)
    cookies.remember(request, response, secret)


@router.get("/sign-in")
def sign_in_with_link(request: Request, backend: TheBackend, code: str = "") -> Response:
    response = RedirectResponse("/", status_code=303)
    if code:
        try:
            with backend.db.write() as session:
                secret = cookies.sign_ins(request).with_link(session, code)
        except UnauthorizedError as error:
            return render(request, "sign_in", status=401, problem=str(error), is_link=True)
        cookies.remember(request, response, secret)
    return response


@router.post("/sign-out", status_code=204, dependencies=[Depends(cookies.use_cookie)])
def sign_out(request: Request, response: Response, backend: TheBackend) -> None:
    with backend.db.write() as session:
        cookies.sign_ins(request).end(session, cookies.secret_of(request))
    cookies.forget(request, response)
