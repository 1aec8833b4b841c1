"""Pieces of configuration that several test files use."""


def variables(count: int) -> str:
    return f"""
        variable "value" {{ default = "one" }}

        resource "github_actions_variable" "setting" {{
          count         = {count}
          repository    = "app"
          variable_name = "SETTING_${{count.index}}"
          value         = var.value
        }}
    """


def stored_variables(count: int, value: str = "one") -> dict[str, str]:
    """What the API holds once `variables(count)` is applied."""
    return {f"SETTING_{index}": value for index in range(count)}


def variable(name: str, value: str, extra: str = "") -> str:
    """One Actions variable, whose value is the expression `value`."""
    return f"""
        resource "github_actions_variable" "{name}" {{
          repository    = "app"
          variable_name = "{name.upper()}"
          value         = {value}
          {extra}
        }}
    """


def deploy_key(name: str, title: str, extra: str = "") -> str:
    """The server assigns its id, and every change replaces it."""
    return f"""
        resource "github_repository_deploy_key" "{name}" {{
          repository = "app"
          title      = {title}
          key        = "ssh-ed25519 AAAA"
          {extra}
        }}
    """


# The provider plans `commit_sha` as unchanged, although every update makes a commit.
VERSION_FILE = """
        variable "release" { default = "1.0" }

        resource "github_repository_file" "version" {
          repository = "app"
          file       = "VERSION"
          content    = var.release
        }
"""
COMMIT = "github_repository_file.version.commit_sha"
RELEASE_AT_COMMIT = f'"${{var.release}}@${{{COMMIT}}}"'
