"""Standard streams that the parent has made non-blocking, as Node.js does."""

import fcntl
import os
import subprocess
import termios
from array import array

import pytest

from support import tools
from support.processes import wait_until


def start(project, *arguments, **streams):
    return subprocess.Popen([tools.settle(), *arguments], cwd=project.folder, env=project.environment, **streams)


def unread(pipe):
    fcntl.ioctl(pipe, termios.FIONREAD, waiting := array("i", [0]))
    return waiting[0]


@pytest.mark.parametrize("command", [["show"], ["show", "-json"]])
def test_slow_reader_gets_the_whole_output(project, command):
    project.write("main.tf", 'resource "terraform_data" "item" { count = 300 }')
    project.run("plan", "-out=saved.plan")
    whole = project.run(*command, "saved.plan").stdout
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)

    with start(project, *command, "saved.plan", stdout=writer) as process, os.fdopen(reader) as output:
        os.close(writer)
        wait_until(lambda: unread(reader) > 2048, "the pipe fills")
        assert output.read() == whole
    assert process.returncode == 0


def test_prompt_waits_for_its_answer(project):
    project.write("main.tf", 'resource "terraform_data" "item" {}')
    reader, writer = os.pipe()
    os.set_blocking(reader, False)

    with start(project, "apply", stdin=reader, stdout=subprocess.PIPE) as process, os.fdopen(writer, "w") as answers:
        os.close(reader)
        assert any(b"yes" in line for line in process.stdout)
        answers.write("ye")
        answers.flush()
        wait_until(lambda: process.poll() is not None or not unread(writer), "the start of the answer is read")
        answers.write("s\n")
        answers.flush()
        process.communicate()
    assert project.addresses() == ["terraform_data.item"]
