"""A cached schema is the one that a fresh process would give."""

import os
import shutil

import pytest

from mocks.github import GitHub

APP = {"GITHUB_APP_ID": "1", "GITHUB_APP_INSTALLATION_ID": "2", "GITHUB_APP_PEM_FILE": "canary"}
ENTRIES_PER_BUILD = 4


@pytest.fixture
def cache(project):
    project.environment["XDG_CACHE_HOME"] = str(project.folder / "cache")
    return project.folder / "cache/settle/schemas"


@pytest.fixture
def validate(project, cache):
    """Validates with more variables, and returns the entries. One that was written again has another inode."""
    project.configure('resource "null_resource" "any" {}')
    usual = project.environment

    def run(**variables):
        project.environment = usual | variables
        project.run("validate")
        return {(path.name, path.stat().st_ino) for path in cache.iterdir()}

    return run


def test_schema_follows_the_environment(project, cache):
    api = project.start_server(GitHub())
    project.require(api.source)
    # The block's arguments are required unless their variables are set.
    project.configure(f"""
        provider "github" {{
          base_url = "{api.url}/"
          app_auth {{}}
        }}

        data "github_user" "any" {{ username = "any" }}
    """)
    without_app = project.environment

    for environment, code in [(without_app, 1), (without_app | APP, 0), (without_app, 1)]:
        project.environment = environment
        project.run("validate", code=code)
    assert not [path for path in cache.glob("*") if b"canary" in path.read_bytes()]


def test_variables_of_the_shell_and_of_settle_share_an_entry(validate):
    assert validate() == validate(SHLVL="7", OLDPWD="/", TF_VAR_size="3", TF_CLI_ARGS_plan="-lock=false")


def test_steps_of_a_pipeline_share_an_entry(validate):
    first = validate(GITHUB_ACTION="__run", GITHUB_OUTPUT="/runner/set_output_1", CI_JOB_ID="1")

    assert first == validate(GITHUB_ACTION="__run_2", GITHUB_OUTPUT="/runner/set_output_2", CI_JOB_ID="2")


def test_copies_of_a_package_share_an_entry(project, validate):
    first = validate()
    # This follows the links to the mirror.
    shutil.copytree(project.folder / ".terraform", project.folder / "copy")
    shutil.rmtree(project.folder / ".terraform")
    (project.folder / "copy").rename(project.folder / ".terraform")

    assert first == validate()


def test_init_runs_no_provider(project, cache):
    project.configure('resource "null_resource" "any" {}')

    assert not cache.exists()


def test_renewed_credentials_share_an_entry_and_missing_ones_do_not(validate):
    first = validate(AWS_SESSION_TOKEN="first", AWS_ENDPOINT_URL_S3="http://127.0.0.1:1")

    assert first == validate(AWS_SESSION_TOKEN="second", AWS_ENDPOINT_URL_S3="http://127.0.0.1:2")
    assert first < validate(AWS_SESSION_TOKEN="", AWS_ENDPOINT_URL_S3="http://127.0.0.1:2")


def test_entry_in_use_outlasts_any_number_of_other_environments(validate):
    usual = validate()

    for job in range(ENTRIES_PER_BUILD + 1):
        entries = validate(JOB=str(job))
        assert usual < entries == validate()
    assert len(entries) == ENTRIES_PER_BUILD


def test_full_cache_drops_what_was_used_longest_ago(validate, cache):
    usual = validate()
    forgotten = cache / "terraform-provider-forgotten"
    forgotten.touch()
    os.truncate(forgotten, 2**30)  # Sparse.
    os.utime(forgotten, (0, 0))

    assert usual < validate(JOB="1")
    assert not forgotten.exists()


def test_script_is_asked_in_every_run(project, cache, toy):
    project.configure('resource "toy_thing" "any" {}')

    project.run("validate")
    assert not cache.exists()
