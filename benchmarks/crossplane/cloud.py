"""moto as all of AWS, behind a front that knows each request's action."""

import json
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from mocks.moto_front import MotoFront
from mocks.server import Handler, Reply, Request

ACCOUNT = "123456789012"
LACKS, CRASHES = "moto lacks", "moto crashes on"


def form_of(request: Request) -> dict[str, str]:
    """Empty unless the service speaks the query protocol."""
    is_form = "x-www-form-urlencoded" in request.headers.get("Content-Type", "")
    return dict(parse_qsl(request.body.decode())) if is_form else {}


def action_of(request: Request) -> str:
    target = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
    return target or form_of(request).get("Action") or f"{request.method} {request.path}"


def is_write(request: Request) -> bool:
    return not action_of(request).startswith(("Describe", "Get", "List", "Search", "GET ", "HEAD "))


class Cloud(MotoFront):
    def __init__(self, moto_url: str) -> None:
        super().__init__(moto_url)
        self.faults.append(_blame_moto)


def _blame_moto(request: Request, proceed: Handler) -> Reply:
    """Turns moto's own failures into refusals, which the provider quotes and does not repeat."""
    reply = proceed(request)
    if reply.status not in (500, 501):
        return reply
    message = f"{LACKS if reply.status == 501 else CRASHES} {action_of(request)}"
    if "json" in request.headers.get("Content-Type", ""):
        return Reply(400, json.dumps({"__type": "MotoFailure", "message": message}).encode())
    error = f"<Error><Code>MotoFailure</Code><Message>{escape(message)}</Message></Error>"
    is_ec2 = "/ec2/aws4_request" in request.headers.get("Authorization", "")
    body = f"<Response><Errors>{error}</Errors></Response>" if is_ec2 else f"<ErrorResponse>{error}</ErrorResponse>"
    return Reply(400, body.encode(), "text/xml")
