"""What a run takes from the shell that starts it: the name of its folder, its limits and its umask."""

import shlex
import stat
from pathlib import Path

from support import tools
from support.configurations import variables


def in_shell(project, setting, *arguments, engine=None):
    command = shlex.join([str(engine or tools.settle()), *arguments])
    return project.start("-c", f"{setting} && exec {command}", engine=Path("/bin/sh"))


def test_folder_keeps_the_name_by_which_it_was_entered(project):
    project.write("real/below/main.tf", 'output "seen" { value = [path.cwd, abspath("x"), fileset("..", "*/*.tf")] }')
    (project.folder / "link").symlink_to("real/below")
    for flags in ([], ["-chdir=."], ["-chdir=../below"]):
        applied = in_shell(project, "cd link", *flags, "apply", "-auto-approve", engine=tools.tofu())
        assert f"{project.folder}/link" in project.finish(applied).stdout
        project.finish(in_shell(project, "cd link", *flags, "plan", "-detailed-exitcode"))


def test_run_stays_in_its_folder_when_the_link_is_moved(project):
    move = f"ln -sfn second {project.folder}/link"
    steps = "".join(f'provisioner "local-exec" {{ command = "{line}" }}\n' for line in (move, "touch ran"))
    project.write("first/main.tf", f'resource "terraform_data" "a" {{\n{steps}}}')
    project.write("first/later.tf", 'output "late" { value = [path.cwd, abspath("."), terraform_data.a.id] }')
    project.write("second/main.tf", "")
    (project.folder / "link").symlink_to("first")
    project.finish(in_shell(project, "cd link", "apply", "-auto-approve"))
    assert (project.folder / "first/ran").exists()
    assert project.run("-chdir=first", "output", "late").stdout.count(f'"{project.folder}/link"') == 2


def test_providers_may_need_more_files_than_the_usual_limit(project):
    pair = 'provider "null" { alias = "aN" }\nresource "null_resource" "aN" { provider = null.aN }\n'
    project.configure("".join(pair.replace("aN", f"a{index}") for index in range(20)))
    assert project.finish(in_shell(project, "ulimit -Sn 48", "apply", "-auto-approve")).is_settled


def test_older_provider_with_a_socket_that_others_can_open_gets_a_certificate(project, github, tmp_path_factory):
    project.environment["TMPDIR"] = str(temporary := tmp_path_factory.mktemp("tmp"))
    project.configure(variables(1))
    for umask, is_open in (("022", False), ("002", True)):
        running = in_shell(project, f"umask {umask}", "apply")
        running.wait_for_output("Only 'yes'")
        (provider,) = running.children()
        assert (b"PLUGIN_CLIENT_CERT=" in Path(f"/proc/{provider}/environ").read_bytes()) == is_open
        assert [bool(it.stat().st_mode & stat.S_IWGRP) for it in temporary.glob("plugin*")] == [is_open]
        project.finish(running, code=1, answer="no\n")
