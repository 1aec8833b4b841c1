"""Where `file` puts what."""

import random

import pytest

from support.provisioning import literal

TREE = {"a.txt": "a", "empty": "", "deep/er/it's $(b) *": "b", "linked/it's $(b) *": "b"}


@pytest.fixture(autouse=True)
def started(server, project):
    (server.home / "there").mkdir()
    server.start()
    for name in ("a.txt", "empty", "deep/er/it's $(b) *"):
        project.write(f"site/{name}", TREE[name])
    (project.folder / "site/a.txt").chmod(0o700)
    (project.folder / "site/linked").symlink_to("deep/er")
    project.environment["HOME"] = str(project.folder)


def upload(**arguments):
    lines = "".join(f"{name} = {literal(value)}\n" for name, value in arguments.items())
    return f'provisioner "file" {{\n{lines}}}\n'


def files(server):
    paths = (path for path in server.home.rglob("*") if path.is_file())
    return {str(path.relative_to(server.home)): path.read_bytes().decode() for path in paths}


def tree_in(folder):
    return {f"{folder}/{name}": text for name, text in TREE.items()}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"content": "é\r\n", "destination": "c"}, {"c": "é\r\n"}),
        ({"content": "", "source": None, "destination": "there/c"}, {"there/c": ""}),
        ({"content": "c", "destination": "a b;$(touch x)'*"}, {"a b;$(touch x)'*": "c"}),
        ({"source": "site/a.txt", "destination": "there/b.txt"}, {"there/b.txt": "a"}),
        ({"source": "~/site/a.txt", "destination": "b.txt"}, {"b.txt": "a"}),
        ({"source": "site/a.txt", "destination": "there/"}, {"there/there": "a"}),
        ({"source": "site/a.txt", "destination": "absent/b.txt"}, {"absent": "a"}),
        ({"source": "site", "destination": "there"}, tree_in("there/site")),
        ({"source": "site/", "destination": "there"}, tree_in("there")),
        ({"source": "~/site/", "destination": "there"}, tree_in("there/site")),
        ({"source": "site", "destination": "new $HOME; x"}, tree_in("new $HOME; x")),
    ],
)
def test_upload(either, server, arguments, expected):
    either.apply(upload(**arguments))

    assert files(server) == expected
    assert {path.stat().st_mode & 0o777 for path in server.home.rglob("*") if path.is_file()} == {0o644}


def test_link_to_a_file_in_a_folder_is_followed(settle, server):
    (settle.project.folder / "site/link.txt").symlink_to("a.txt")
    settle.apply(upload(source="site/", destination="there"))

    assert files(server) == tree_in("there") | {"there/link.txt": "a"}


def test_tilde_in_the_destination_is_the_users_home(settle, server):
    settle.apply(upload(content="c", destination="~/c") + upload(source="site", destination="~/there"))

    assert files(server) == {"c": "c"} | tree_in("there/site")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"source": "absent", "destination": "x"}, "no such file"),
        ({"content": "c", "destination": "there"}, "is a directory"),
        ({"content": "c", "destination": "not/there/c"}, "no such file"),
    ],
)
def test_failed_upload(either, server, arguments, cause):
    assert either.apply(upload(**arguments), code=1).errors.names(cause)
    assert either.is_tainted
    assert files(server) == {}


def test_line_break_in_a_name_is_refused(settle, server):
    assert settle.apply(upload(content="c", destination="a\nb"), code=1).errors.names("line break")
    assert files(server) == {}


def test_sensitive_path_stays_out_of_errors(settle):
    settle.project.set(path="not/there/hunter2/c")
    block = 'provisioner "file" {\ncontent = "c"\ndestination = var.path\n}'
    result = settle.apply(block, 'variable "path" { sensitive = true }', code=1)

    assert result.errors.names("upload", "sensitive")
    assert "hunter2" not in result.output


def test_large_file(settle, server):
    content = random.Random(1).randbytes(20_000_001)
    (settle.project.folder / "large").write_bytes(content)
    settle.apply(upload(source="large", destination="large"))

    assert (server.home / "large").read_bytes() == content
