"""Choosing a backend, changing it, and moving the state."""

import shutil

import pytest

from backends.stores import ENCRYPTION, Store

NOTE = """
    resource "terraform_data" "note" { input = terraform.workspace }
    output "id" { value = terraform_data.note.id }
"""


def test_state_of_every_workspace_moves_through_the_backends_and_home(project, s3, pg):
    project.configure(NOTE)
    ids = {}
    for workspace in ("default", "blue"):
        project.run("workspace", "select", "-or-create", workspace)
        project.apply()
        ids[workspace] = project.output("id")

    def assert_all_there():
        for workspace, expected in ids.items():
            project.run("workspace", "select", workspace)
            assert project.tofu("output", "-raw", "id").stdout == expected

    s3.declare(project)
    assert project.plan(code=1).errors.blames("backend.tf", 2)
    assert project.run("init", "-input=false", code=1).errors.names("-force-copy")
    project.run("init", answer="no\n", code=1)
    assert project.plan(code=1).errors.names("not initialised")
    project.run("init", answer="yes\n")
    assert project.state_file.read_bytes() == b""
    assert_all_there()

    pg.declare(project)
    assert project.plan(code=1).errors.names("s3", "pg")
    assert project.run("init", code=1).errors.names("-migrate-state", "-reconfigure")
    project.run("init", "-migrate-state", "-force-copy")
    assert_all_there()

    (project.folder / "backend.tf").unlink()
    assert project.plan(code=1).errors.names("removed")
    project.run("init", "-migrate-state", answer="yes\n")
    assert_all_there()
    project.assert_at_rest()


def test_state_of_every_workspace_moves_through_consul_and_kubernetes(project, consul, kubernetes):
    project.configure(NOTE)
    ids = {}
    for workspace in ("default", "blue"):
        project.run("workspace", "select", "-or-create", workspace)
        project.apply()
        ids[workspace] = project.output("id")

    for store in [consul, kubernetes, kubernetes.having(secret_suffix="moved"), Store("local", {})]:
        store.declare(project)
        project.run("init", "-migrate-state", "-force-copy")
        assert project.tofu("output", "-raw", "id").stdout == ids["blue"]
    project.run("workspace", "select", "default")
    assert project.output("id") == ids["default"]


def test_reconfigure_goes_with_force_copy(project, http):
    project.configure(NOTE)
    project.apply()
    expected = project.output("id")
    http.declare(project)
    project.run("init", "-reconfigure", "-force-copy", "-input=false")
    assert project.tofu("output", "-raw", "id").stdout == expected


@pytest.mark.parametrize("is_in_backend", [True, False], ids=["already there", "declined"])
def test_first_init_leaves_no_local_state_to_come_back(project, state_server, is_in_backend):
    project.configure(NOTE)
    project.apply()
    local = project.state_file.read_bytes()
    state_server.state = local if is_in_backend else b""
    state_server.store.declare(project)
    project.run("init", answer="no\n")
    assert (project.folder / "terraform.tfstate.backup").read_bytes() == local

    project.write("more.tf", 'resource "terraform_data" "later" {}')
    project.apply()
    project.run("init", "-reconfigure", "-force-copy")
    project.assert_at_rest()


def test_local_state_is_not_left_in_clear_beside_an_encrypted_one(project, http):
    project.configure(NOTE)
    project.apply()
    http.declare(project)
    fallback = """
        method "unencrypted" "old" {}
        state {
          method = method.aes_gcm.main
          fallback { method = method.unencrypted.old }
        }
    """
    project.write("encryption.tf", ENCRYPTION.replace("state { method = method.aes_gcm.main }", fallback))
    project.run("init", "-force-copy")
    assert project.state_file.read_bytes() == b""
    assert "encrypted_data" in (project.folder / "terraform.tfstate.backup").read_text()


def test_older_copy_of_the_state_is_not_forced_over_it(project, http):
    http.declare(project)
    project.configure(NOTE)
    project.apply()
    older = project.run("state", "pull").stdout
    project.write("more.tf", 'resource "terraform_data" "later" {}')
    project.apply()

    project.state_file.write_text(older)
    assert project.run("init", "-reconfigure", "-force-copy", code=1).errors.names("older copy")
    assert "NEWER" in project.run("init", "-reconfigure", answer="no\n").stdout
    project.assert_at_rest()


def test_first_init_keeps_a_local_state_that_the_block_leads_to(project):
    project.configure(NOTE)
    project.apply()
    (project.folder / "linked.tfstate").hardlink_to(project.state_file)
    Store("local", {"path": "linked.tfstate"}).declare(project)
    project.run("init")
    project.assert_at_rest()


def test_init_stops_at_a_workspace_that_the_backend_lacks(project, s3):
    s3.declare(project)
    project.write("main.tf", NOTE)
    # As with tofu, a pipeline can make its first workspace by naming it.
    project.environment["TF_WORKSPACE"] = "prod"
    assert project.run("init").warnings.names("no workspace", "prod")
    project.apply()

    project.environment["TF_WORKSPACE"] = "prd"
    assert project.run("init", code=1).errors.names("prd", "prod")
    shutil.rmtree(project.folder / ".terraform")
    project.run("init", code=1)
    assert project.apply(code=1).errors.names("not initialised")

    del project.environment["TF_WORKSPACE"]
    project.write(".terraform/environment", "deleted")
    project.run("init", "-input=false", code=1)
    project.run("init", answer="2\n")
    assert project.run("workspace", "show").stdout == "prod\n"
    project.assert_at_rest()


def test_pulled_state_is_split_beside_a_remote_backend(project, http):
    http.declare(project)
    project.configure(NOTE + 'resource "terraform_data" "other" {}')
    project.apply()
    project.write("pulled", project.run("state", "pull").stdout)
    project.run("state", "mv", "-state=pulled", "-state-out=split", "terraform_data.other", "terraform_data.moved")
    assert len(project.run("state", "list").stdout.split()) == 2
    project.run("state", "push", "pulled")
    assert project.tofu("state", "list").stdout.split() == ["terraform_data.note"]
    assert '"moved"' in (project.folder / "split").read_text()


def test_partial_configuration_with_variables(project, s3):
    rest = {name: value for name, value in s3.arguments.items() if name not in ("bucket", "key", "region")}
    Store("s3", rest | {"key": "${local.key}"}).declare(project)
    project.write("main.tf", NOTE + 'variable "team" { default = "a" }\nlocals { key = "${var.team}/state" }')
    project.write("region.hcl", 'region = "us-east-1"')
    flags = [f"-backend-config=bucket={s3.arguments['bucket']}", "-backend-config=region.hcl"]

    assert project.run("init", code=1).errors.names("bucket")
    project.run("init", *flags)
    project.apply()
    project.run("init")
    project.tofu("plan", "-detailed-exitcode")
    assert project.plan("-var=team=b", code=1).errors.names("changed")

    project.run("init", "-reconfigure", "-var=team=b", *flags)
    project.run("plan", "-var=team=b", "-out=saved.plan")
    project.run("init", "-reconfigure", "-var=team=b", *flags, "-backend-config=key=other")
    assert project.run("apply", "saved.plan", code=1).errors.names("b/state", "other")
    project.run("init", "-reconfigure", "-var=team=b", *flags)
    assert "1 added" in project.run("apply", "saved.plan").stdout


@pytest.mark.parametrize(
    ("store", "named"),
    [
        (Store("oss", {}), "oss"),
        (Store("s3", {"buckit": "x"}), "buckit"),
        (Store("s3", {"assume_role": {"arn": "x"}}), "assume_role.arn"),
        (Store("s3", {"bucket": "x", "key": "a/b/"}), "key"),
        (Store("http", {"address": "ftp://127.0.0.1/"}), "address"),
        (Store("http", {"address": "http://127.0.0.1/", "headers": {"X": "a\nb"}}), "headers"),
        (Store("pg", {"conn_str": "host=127.0.0.1 user=x service=main"}), "service"),
    ],
)
def test_what_is_not_honoured_is_refused_by_name(project, store, named):
    store.declare(project)
    assert project.run("init", code=1).errors.names(named)
    assert not (project.folder / ".terraform/terraform.tfstate").exists()


def test_missing_bucket_is_not_an_empty_state(project, s3):
    s3.having(bucket="absent").declare(project)
    assert project.run("init", code=1).errors.names("NoSuchBucket")


def test_http_has_no_workspaces(project, http):
    http.declare(project)
    project.configure(NOTE)
    assert project.run("workspace", "new", "blue", code=1).errors.names("http", "blue")


def test_real_state_is_never_taken_for_the_record(project):
    project.configure(NOTE)
    project.apply()
    before = project.state_file.read_bytes()
    project.environment["TF_DATA_DIR"] = "."
    assert project.run("init", "-reconfigure", code=1).errors.names("TF_DATA_DIR")
    assert project.state_file.read_bytes() == before
