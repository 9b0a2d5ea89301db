"""A form that was refused comes back with the reason, and with what was typed."""

from typing import Annotated, Any

from fastapi import Form, Request, Response
from starlette.datastructures import FormData

from panelscore.errors import Refusal
from panelscore.serving.pages import render
from panelscore.serving.problems import status_of

Text = Annotated[str, Form()]


def form_page(
    request: Request, template: str, refusal: Refusal | None = None, /, **values: Any
) -> Response:
    """Render with `error`, the refusal's message, and `typed`, the refused form's fields."""
    if refusal is None:
        return render(request, template, error="", typed=FormData(), **values)
    typed = request.scope.get("form", FormData())
    status = status_of(refusal)
    return render(request, template, status, error=refusal.message, typed=typed, **values)
