"""moto's server, which here sends the head and the body of an answer together.

The AWS SDK for Go now and then closes the connection between the two, and sends its request again. If the request
took or lifted a lock, tofu then fails on the effect of its own first try.
"""

from moto.server import main
from werkzeug.serving import WSGIRequestHandler

if __name__ == "__main__":
    WSGIRequestHandler.wbufsize = -1
    main()
