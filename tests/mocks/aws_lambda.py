"""One Lambda function, whose invocations and rollouts can fail."""

from .aws import Aws
from .server import Reply, Request, Row

FUNCTION = r"/[\d-]+/functions/([^/]+)"


class Lambda(Aws):
    def __init__(self) -> None:
        super().__init__()
        self.runs: list[Row] = []  # The input of each.
        self.function_error = ""  # What the function fails with, once it has done its work.
        self.rollout_error = ""  # An update still shows its new values.
        self._configuration: Row = {}
        self._code: Row = {}
        self.route(r"POST /[\d-]+/functions/?", self._create)
        self.route(f"POST {FUNCTION}/invocations", self._invoke)
        self.route(f"PUT {FUNCTION}/configuration", self._update)
        self.route(f"GET {FUNCTION}/configuration", lambda request, name: Reply(200, self._configuration))
        self.route(f"GET {FUNCTION}/versions", lambda request, name: Reply(200, {"Versions": [self._configuration]}))
        self.route(f"GET {FUNCTION}", self._read)
        self.route("GET .*", lambda request: Reply(200, {}))

    def _create(self, request: Request) -> Reply:
        self._code = request.json["Code"]
        self._configuration = request.json | {
            "FunctionArn": f"arn:aws:lambda:us-east-1:123456789012:function:{request.json['FunctionName']}",
            "Version": "$LATEST",
            "State": "Active",
            "LastUpdateStatus": "Successful",
            "Architectures": ["x86_64"],
        }
        return Reply(201, self._configuration)

    def _read(self, request: Request, name: str) -> Reply:
        return Reply(200, {"Configuration": self._configuration, "Code": self._code})

    def _update(self, request: Request, name: str) -> Reply:
        self._configuration |= request.json | {
            "LastUpdateStatus": "Failed" if self.rollout_error else "Successful",
            "LastUpdateStatusReasonCode": self.rollout_error,
        }
        return Reply(200, self._configuration)

    def _invoke(self, request: Request, name: str) -> Reply:
        self.runs.append(request.json)
        if self.function_error:
            return Reply(200, {"errorMessage": self.function_error}, headers={"X-Amz-Function-Error": "Unhandled"})
        return Reply(200, {})
