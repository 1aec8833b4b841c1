"""moto's server, which here sends the head and the body of an answer together.

The AWS SDK for Go now and then closes the connection between the two, and sends its request again. If the request
took or lifted a lock, tofu then fails on the effect of its own first try.

A call that moto lacks is answered with 501, so that it can be told from a crash and is not tried again.
"""

from typing import Any

from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from moto.server import main
from werkzeug.serving import WSGIRequestHandler


def dispatch(self: DomainDispatcherApplication, environ: dict[str, Any], start_response: Any) -> Any:
    try:
        return self.get_application(environ)(environ, start_response)
    except NotImplementedError as lack:
        start_response("501 Not Implemented", [("Content-Type", "text/plain")])
        return [str(lack).encode()]


if __name__ == "__main__":
    DomainDispatcherApplication.__call__ = dispatch  # type: ignore[method-assign]
    WSGIRequestHandler.wbufsize = -1
    main()
