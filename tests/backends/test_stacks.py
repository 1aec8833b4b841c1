"""Several stacks on remote backends."""

import json
import signal

from backends.stores import lock_id
from support.processes import wait_until
from support.stacks import output, relay, write_stack


def declare(project, stack, store):
    store.declare(project)
    (project.folder / stack).mkdir(exist_ok=True)
    (project.folder / "backend.tf").rename(project.folder / stack / "backend.tf")


def test_state_on_any_backend_links_two_stacks(project, store):
    write_stack(project, "writer", relay('"planned"'))
    reader = (
        f'data "terraform_remote_state" "it" {{\nbackend = "{store.kind}"\nconfig = {json.dumps(store.arguments)}\n}}'
    )
    write_stack(project, "reader", reader + relay("data.terraform_remote_state.it.outputs.value"))
    declare(project, "writer", store)
    project.run("init", "-all")

    assert '"reader" -> "writer"' in project.run("graph", "-all").stdout
    assert project.apply("-all").is_settled
    assert output(project, "reader") == "planned"


def test_files_of_a_backend_are_found_from_its_stack(project, s3):
    login = {name: value for name, value in s3.arguments.items() if name not in ("access_key", "secret_key")}
    write_stack(project, "one", relay("1"))
    declare(project, "one", type(s3)("s3", login | {"profile": "own", "shared_credentials_files": ["login.ini"]}))
    project.write("one/login.ini", "[own]\naws_access_key_id = test\naws_secret_access_key = test\n")
    project.run("init", "-all")

    assert project.apply("-all").is_settled


def test_one_command_lifts_the_locks_of_a_killed_run_and_no_others(project, s3):
    waiting = 'provisioner "local-exec" { command = "touch started; while [ ! -e ../go ]; do sleep 0.05; done" }'
    for name in ("a", "b", "other"):
        write_stack(project, name, relay("1", waiting))
        declare(project, name, s3.having(key=f"{name}.tfstate"))
    project.run("init", "-all")
    alive = project.start("-chdir=other", "apply", "-auto-approve")
    project.write("settle.hcl", 'stack "other" { exclude = true }')
    killed = project.start("apply", "-all", "-auto-approve")
    wait_until(lambda: len(list(project.folder.glob("*/started"))) == 3, "all are at work")
    killed.send_to_group(signal.SIGKILL)
    project.finish(killed, code=-signal.SIGKILL)
    (project.folder / "settle.hcl").unlink()

    refusal = project.plan("-all", code=1).errors
    assert refusal.names("a.tfstate", "force-unlock -all")
    assert project.run("force-unlock", "-all", lock_id(refusal), answer="yes\n").stdout.count("unlocked") == 2
    assert project.plan("-all", code=1).errors.names("other.tfstate")
    project.write("go", "")
    project.finish(alive)
    assert project.apply("-all").is_settled
