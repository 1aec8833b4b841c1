"""Providers from registries and mirrors, with tofu as the judge of the lock file."""

import json
import shutil

import pytest

from installing.keys import SigningKey
from installing.registry import Page, Registry, Server, json_page, null_provider, zipped
from installing.steps import LOCK, SETTINGS, lock, require, start_over
from mocks.server import listening
from support.project import Project


def assert_tofu_locks_the_same(project: Project, *command: str) -> None:
    ours = lock(project)
    start_over(project)
    project.tofu(*command)
    assert ours == lock(project)


def test_a_signed_provider_is_discovered_installed_and_run(project: Project, registry: Registry) -> None:
    registry.publish_provider("3.3.0", null_provider().read_bytes())
    for version in ("3.2.0", "3.4.0-rc1", "4.0.0"):
        registry.publish_provider(version)
    registry.failures[registry.archive_path("3.3.0")] = [503]
    require(project, f"{registry.host}/hashicorp/null", "~> 3.1")
    assert f"signed, key ID {registry.key.id.hex().upper()}" in project.run("init").stdout
    project.tofu("plan")
    assert_tofu_locks_the_same(project, "init")
    registry.requests.clear()
    project.run("init")
    project.apply()
    assert registry.requests == []


def test_the_locked_version_stays_until_an_upgrade(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    project.run("init")
    before = lock(project)
    registry.publish_provider("2.0.0")
    shutil.rmtree(project.folder / ".terraform")
    assert "v1.0.0" in project.run("init", "-lockfile=readonly").stdout
    assert lock(project) == before
    assert "v2.0.0" in project.run("init", "-upgrade").stdout
    assert_tofu_locks_the_same(project, "init")


@pytest.mark.parametrize("part", ["archive", "checksums", "key", "locked release"])
def test_an_altered_release_is_refused(project: Project, registry: Registry, part: str) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    sums = registry.pages["/files/1.0.0.sums"]
    if part == "archive":
        registry.pages[registry.archive_path("1.0.0")] = Page(zipped({"terraform-provider-null": "other"}))
    elif part == "checksums":
        sums.body += b"\n"
    elif part == "key":
        registry.pages["/files/1.0.0.sig"] = Page(SigningKey(project.folder / "other.pem").sign(sums.body))
    else:
        project.run("init")
        shutil.rmtree(project.folder / ".terraform")
        registry.publish_provider("1.0.0", b"other")
    causes = {"archive": "does not have the checksum", "checksums": "does not fit", "key": "No key"}
    assert causes.get(part, "matches no checksum") in project.run("init", code=1).stderr
    assert not list(project.folder.glob(".terraform/**/terraform-provider-*"))


def test_only_the_default_registry_may_lack_a_key(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0", has_key=False)
    require(project)
    assert "not signed" in project.run("init").stdout
    assert_tofu_locks_the_same(project, "init")
    start_over(project)
    require(project, "my-registry.example.com/hashicorp/null")
    assert "no signing key" in project.run("init", code=1).stderr
    require(project)
    project.environment["OPENTOFU_ENFORCE_GPG_VALIDATION"] = "true"
    assert "no signing key" in project.run("init", code=1).stderr


def test_a_lock_entry_of_terraform_keeps_its_version_and_its_place(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    registry.publish_provider("2.0.0")
    entry = (
        'provider "registry.terraform.io/hashicorp/null" {\n  version = "1.0.0"\n  hashes = [\n    "h1:a",\n  ]\n}\n'
    )
    project.write(LOCK, entry)
    require(project)
    assert "read-only" in project.run("init", "-lockfile=readonly", code=1).stderr
    assert "at v1.0.0 in an entry of its own" in project.run("init").stdout
    assert lock(project).endswith(entry)
    assert registry.count(".zip") == 1


@pytest.mark.parametrize("place", ["block", "json", "variable"])
def test_a_token_goes_to_its_own_host_alone(project: Project, registry: Registry, certificate, place: str) -> None:
    host = "my-registry.example.com"
    if place == "block":
        project.write(SETTINGS, f'credentials "{host}" {{ token = "secret" }}')
    elif place == "json":
        project.write(
            "home/.terraform.d/credentials.tfrc.json", json.dumps({"credentials": {host: {"token": "secret"}}})
        )
    else:
        project.environment["TF_TOKEN_my__registry_example_com"] = "secret"
    registry.publish_provider("1.0.0")
    elsewhere, versions = Server(certificate), "/providers/hashicorp/null/versions"
    elsewhere.pages = {"/a": Page(status=302, headers={"Location": "/b"}), "/b": registry.pages[versions]}
    registry.pages[versions] = Page(status=302, headers={"Location": f"{elsewhere.url}/a"})
    with listening(elsewhere):
        require(project, f"{host}/hashicorp/null")
        project.run("init")
        assert registry.authorizations("/providers") == {"Bearer secret"}
        assert registry.authorizations("/files") == elsewhere.authorizations() == {None}
        registry.requests.clear()
        require(project)
        project.run("init")
        assert registry.authorizations() == {None}


def test_parallel_runs_share_the_plugin_cache(project: Project, registry: Registry) -> None:
    registry.publish_provider("3.3.0", null_provider().read_bytes())
    require(project)
    project.run("providers", "lock")
    registry.requests.clear()
    project.environment["TF_PLUGIN_CACHE_DIR"] = str(project.folder / "cache")
    folders = ["a", "b", "c", "d"]
    for folder in folders:
        require(project, folder=folder)
        project.write(f"{folder}/{LOCK}", lock(project))
    for running in [project.start(f"-chdir={folder}", "init") for folder in folders]:
        project.finish(running)
    project.tofu("init")
    assert registry.count(".zip") == 1
    project.run("-chdir=d", "plan")
    # A project without a lock file must not get fewer checksums for having a cache.
    expected = lock(project)
    start_over(project)
    project.run("init")
    assert lock(project) == expected


def test_lock_adds_other_platforms(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    command = ("providers", "lock", f"-platform={registry.OTHER_PLATFORM}")
    project.run(*command)
    assert "lacks checksums" in project.run("init", "-lockfile=readonly").stdout
    assert "without `-lockfile=readonly`" in project.run("plan", code=1).stderr
    project.run("providers", "lock", "hashicorp/null")
    project.run("init", "-lockfile=readonly")
    assert_tofu_locks_the_same(project, *command, f"-platform={registry.platform}")
    assert "for plan9_arm" in project.run("providers", "lock", "-platform=plan9_arm", code=1).stderr
    assert "does not use" in project.run("providers", "lock", "hashicorp/time", code=1).stderr


def test_mirror_fills_a_folder_that_serves_as_a_network_mirror(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    project.run("providers", "mirror", "ours")
    project.tofu("providers", "mirror", "theirs")
    ours, theirs = (
        {f"/m/{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*") if file.is_file()}
        for folder in (project.folder / "ours", project.folder / "theirs")
    )
    assert ours == theirs
    registry.pages = {
        path: json_page(json.loads(it)) if path.endswith("json") else Page(it) for path, it in ours.items()
    }
    project.write(SETTINGS, f'provider_installation {{\nnetwork_mirror {{\nurl = "{registry.url}/m/"\n}}\n}}')
    assert "mirror's checksum" in project.run("init").stdout
    assert_tofu_locks_the_same(project, "init")
    start_over(project)
    registry.pages[next(path for path in ours if path.endswith(".zip"))] = Page(zipped({"terraform-provider-null": ""}))
    assert "does not have the checksum" in project.run("init", code=1).stderr


def test_a_dev_override_runs_without_init_and_warns(project: Project, registry: Registry) -> None:
    override = f'dev_overrides {{\n"hashicorp/null" = "{null_provider().parent}"\n}}'
    project.write(SETTINGS, f"provider_installation {{\n{override}\ndirect {{}}\n}}")
    require(project)
    assert "development build" in project.apply().stderr
    project.run("init")
    assert registry.requests == []


def without_terraform_fields(fields: dict[str, object]) -> dict[str, object]:
    return {name: it for name, it in fields.items() if name not in ("resource_identity_schemas", "deprecation_message")}


@pytest.mark.usefixtures("toy")
def test_the_schemas_have_what_terraform_adds(project: Project) -> None:
    project.configure("")
    [toy] = project.run("providers", "schema", "-json").json["provider_schemas"].values()

    assert list(toy["action_schemas"]["toy_ping"]) == ["block"]
    assert toy["action_schemas"]["toy_ping"]["block"]["attributes"]["secret"]["write_only"]
    assert toy["list_resource_schemas"]["toy_thing"]["version"] == 0
    assert sorted(toy["list_resource_schemas"]["toy_thing"]["block"]["attributes"]) == ["fail", "prefix"]
    nickname = toy["resource_schemas"]["toy_thing"]["block"]["attributes"]["nickname"]
    assert nickname["deprecation_message"] == "Use name instead."


def test_init_installs_the_other_providers_beside_a_dev_override(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    project.write(SETTINGS, 'provider_installation {\ndev_overrides {\n"acme/unpublished" = "bin"\n}\ndirect {}\n}')
    require(project, folder="child")
    project.require("acme/unpublished")
    project.configure('module "child" { source = "./child" }')
    assert "hashicorp/null" in lock(project) and "unpublished" not in lock(project)
    assert not any("unpublished" in path for path, _ in registry.requests)


def test_the_tree_and_the_schemas_are_those_of_tofu(project: Project) -> None:
    for source in ("hashicorp/random", "hashicorp/time", "hashicorp/tls", "mastercard/restapi"):
        project.require(source)
    require(project, folder="child")
    project.configure('module "child" { source = "./child" }')
    project.apply()
    printed = (run("providers", "schema", "-json").stdout for run in (project.run, project.tofu))
    ours, theirs = (json.loads(text, object_hook=without_terraform_fields) for text in printed)
    assert ours == theirs
    # tofu's order changes from run to run.
    ours, theirs = (sorted(run("providers").stdout.split()) for run in (project.run, project.tofu))
    assert ours == theirs


def test_provider_logs_are_passed_on_when_asked_for(project: Project) -> None:
    require(project)
    project.run("init")
    assert "provider.null" not in project.run("plan").output
    project.environment["TF_LOG"] = "trace"
    assert "[TRACE] provider.null: " in project.run("plan").stderr
    project.environment |= {"TF_LOG_PROVIDER": "debug", "TF_LOG_PATH": "log"}
    assert "provider.null" not in project.run("plan").output
    log = (project.folder / "log").read_text()
    assert "[DEBUG] provider.null: " in log
    assert "[TRACE]" not in log


def test_mirror_ignores_the_lock_file_on_request(project: Project, registry: Registry) -> None:
    registry.publish_provider("1.0.0")
    require(project)
    project.run("init")
    registry.publish_provider("1.1.0")

    for flag, version in (("-lock-file=true", "1.0.0"), ("-lock-file=false", "1.1.0")):
        project.run("providers", "mirror", flag, version)
        assert [file.name.split("_")[1] for file in (project.folder / version).rglob("*.zip")] == [version]
