"""What the mocks of AWS services share."""

from .server import Mock, Request

# The SDK's own retries would keep an error from the engine.
NO_RETRIES = "max_retries = 1"


def action_of(request: Request) -> str:
    """Of a service that speaks the JSON protocol."""
    return request.headers["X-Amz-Target"].rpartition(".")[2]


class Aws(Mock):
    source = "hashicorp/aws"
    more_settings = ""

    def provider_settings(self) -> str:
        return f"""
            region                      = "us-east-1"
            access_key                  = "unused"
            secret_key                  = "unused"
            skip_credentials_validation = true
            skip_metadata_api_check     = true
            skip_requesting_account_id  = true
            {self.more_settings}

            endpoints {{
              ecr     = "{self.url}"
              iam     = "{self.url}"
              route53 = "{self.url}"
              sts     = "{self.url}"
            }}
        """

    def provider_environment(self) -> dict[str, str]:
        # For the services that `endpoints` does not list.
        return {"AWS_ENDPOINT_URL": self.url}
