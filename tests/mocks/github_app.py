"""GitHub for a provider that signs in as an app, and so fetches a short-lived token when it is configured."""

from .github import GitHub
from .server import Handler, Reply, Request, error


class GitHubApp(GitHub):
    """The provider reads the app's private key from `key.pem`."""

    def __init__(self) -> None:
        super().__init__()
        self._generation = 1
        self.faults.append(self._authenticate)

    def provider_settings(self) -> str:
        return f"""
            base_url       = "{self.url}/"
            owner          = "acme"
            write_delay_ms = 1

            app_auth {{
              id              = "1"
              installation_id = "2"
              pem_file        = file("key.pem")
            }}
        """

    def expire_tokens(self) -> None:
        self._generation += 1

    def _authenticate(self, request: Request, proceed: Handler) -> Reply:
        token = f"token-{self._generation}"
        if request.path.endswith("/access_tokens"):
            return Reply(201, {"token": token})
        is_valid = request.headers.get("Authorization", "").endswith(token)
        return proceed(request) if is_valid else error(401, "Bad credentials")
