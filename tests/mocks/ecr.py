"""ECR repositories, each with at most one lifecycle policy."""

from .aws import Aws, action_of
from .server import Reply, Request, Row

ACCOUNT = "123456789012"


def _reply(body: Row, status: int = 200) -> Reply:
    return Reply(status, body, "application/x-amz-json-1.1")


def _missing(what: str) -> Reply:
    return _reply({"__type": f"{what}NotFoundException", "message": f"{what} does not exist"}, 400)


def _repository(name: str) -> Row:
    return {
        "repositoryName": name,
        "registryId": ACCOUNT,
        "repositoryArn": f"arn:aws:ecr:us-east-1:{ACCOUNT}:repository/{name}",
        "repositoryUri": f"registry.invalid/{name}",
        "imageTagMutability": "MUTABLE",
        "imageScanningConfiguration": {"scanOnPush": False},
        "encryptionConfiguration": {"encryptionType": "AES256"},
    }


class Ecr(Aws):
    def __init__(self) -> None:
        super().__init__()
        self.repositories: set[str] = set()
        self.policies: dict[str, str] = {}
        self.route("POST /", self._call)

    def calls(self, action: str) -> list[Request]:
        return [request for request in self.log if action_of(request) == action]

    def _call(self, request: Request) -> Reply:
        body, action = request.json, action_of(request)
        if action == "ListTagsForResource":
            return _reply({"tags": []})
        name = body.get("repositoryName") or body["repositoryNames"][0]
        if action == "CreateRepository":
            self.repositories.add(name)
            return _reply({"repository": _repository(name)})
        if name not in self.repositories:
            return _missing("Repository")
        match action:
            case "DescribeRepositories":
                return _reply({"repositories": [_repository(name)]})
            case "DeleteRepository":
                self.repositories.remove(name)
                return _reply({"repository": _repository(name)})
            case "PutLifecyclePolicy":
                self.policies[name] = body["lifecyclePolicyText"]
                return self._policy(name)
            case "GetLifecyclePolicy":
                return self._policy(name)
            case "DeleteLifecyclePolicy":
                reply = self._policy(name)
                self.policies.pop(name, None)
                return reply
        raise NotImplementedError(action)

    def _policy(self, name: str) -> Reply:
        if name not in self.policies:
            return _missing("LifecyclePolicy")
        return _reply({"registryId": ACCOUNT, "repositoryName": name, "lifecyclePolicyText": self.policies[name]})
