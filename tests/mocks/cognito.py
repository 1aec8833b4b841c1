"""One Cognito user. Its password takes a call of its own, and cannot be read back."""

from .aws import NO_RETRIES, Aws, action_of
from .server import Reply, Request, Row

DETAILS = {"Enabled": True, "UserStatus": "CONFIRMED", "UserCreateDate": 1e9, "UserLastModifiedDate": 1e9}


class Cognito(Aws):
    more_settings = NO_RETRIES

    def __init__(self) -> None:
        super().__init__()
        self.password: str | None = None
        self._user: Row | None = None
        self.route("POST /", self._call)

    def _call(self, request: Request) -> Reply:
        action = action_of(request)
        if action == "AdminCreateUser":
            if self._user:
                return Reply(400, {"__type": "UsernameExistsException", "message": "User account already exists"})
            self._user = DETAILS | {"Username": request.json["Username"]}
            return Reply(200, {"User": self._user})
        if not self._user:
            return Reply(400, {"__type": "UserNotFoundException", "message": "User does not exist"})
        match action:
            case "AdminGetUser":
                return Reply(200, self._user | {"UserAttributes": [{"Name": "sub", "Value": "1"}]})
            case "AdminSetUserPassword":
                self.password = request.json["Password"]
            case "AdminDeleteUser":
                self._user = self.password = None
            case _:
                raise NotImplementedError(action)
        return Reply(200, {})
