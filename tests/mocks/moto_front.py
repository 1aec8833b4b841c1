"""Stands before moto, so that any AWS service has a log of requests and can be given faults."""

from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from .aws import Aws
from .server import Reply, Request

ERROR_HEADERS = ("x-amzn-errortype", "x-amzn-query-error")


class MotoFront(Aws):
    more_settings = "s3_use_path_style = true"

    def __init__(self, moto_url: str) -> None:
        super().__init__()
        self.moto_url, self._moto = moto_url, urlsplit(moto_url).netloc
        self.route(".*", self._forward)

    def call(self, service: str, method: str = "POST", path: str = "/", **form: str) -> str:
        """Asks moto directly, past the log and the faults."""
        headers = {
            # moto finds the service in the signature's scope, and does not check the rest.
            "Authorization": f"AWS4-HMAC-SHA256 Credential=unused/20260101/us-east-1/{service}/aws4_request",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        reply = self._forward(Request(method, path, {}, headers, urlencode(form).encode()))
        assert reply.status == 200 and isinstance(reply.body, bytes), reply
        return reply.body.decode()

    def changes(self) -> list[str]:
        """The actions that change something, in the query and JSON protocols."""
        asked = (it.headers.get("X-Amz-Target") or parse_qs(it.body.decode())["Action"][0] for it in self.log)
        actions = (action.rpartition(".")[2] for action in asked)
        return [action for action in actions if not action.startswith(("Describe", "Get", "List", "AssumeRole"))]

    def _forward(self, request: Request) -> Reply:
        target = quote(request.path) + (f"?{urlencode(request.query)}" if request.query else "")
        with closing(HTTPConnection(self._moto)) as connection:
            connection.request(request.method, target, request.body, dict(request.headers))
            response = connection.getresponse()
            # Some services give an error's code in a header.
            codes = {name: value for name, value in response.getheaders() if name.lower() in ERROR_HEADERS}
            return Reply(response.status, response.read(), response.getheader("Content-Type", ""), codes)
