"""The spellings of a module's source and version, with tofu beside settle."""

import base64
import bz2
import hashlib
import lzma
import shutil
from pathlib import Path

import pytest

from installing.registry import Page, Registry, json_page, zipped
from installing.steps import call, init_both, manifest, package, start_over, tarred
from support.project import Project

ARCHIVE = zipped(package("zip"))


def digest(algorithm: str, content: bytes = ARCHIVE) -> str:
    return hashlib.new(algorithm, content).hexdigest()


def install_all(project: Project, sources: list[str]) -> None:
    call(project, **{f"m{number:02}": source for number, source in enumerate(sources)})
    init_both(project)
    project.tofu("validate")
    project.run("validate")


def versions(project: Project) -> list[str]:
    return [record["Version"] for record in manifest(project)["Modules"] if "Version" in record]


def script(project: Project, name: str, text: str) -> None:
    project.write(name, f"#!/bin/sh\n{text}\n")
    (project.folder / name).chmod(0o755)


def test_versions_have_any_count_of_numbers(project: Project, registry: Registry) -> None:
    registry.pages["/net.zip"] = Page(ARCHIVE)
    listed = ["1.2.3", "1.2.3.4", "1.2.3.10", "v1.3", "1.4.0+b", "1.4.0+a", "2.0rc1", "2.0.0-01", "latest"]
    for version in [*listed, "1.3.0", "2.0.0-rc1"]:
        registry.publish_module(version, "/net.zip")
    registry.amend("/modules/acme/net/any/versions", modules=[{"versions": [{"version": it} for it in listed]}])
    del registry.pages["/modules/acme/net/any/v1.3/download"]
    chosen = {
        "1.2.3.4": "1.2.3.4",
        "~> 1.2.3.0": "1.2.3.10",
        "~> 1.2.0": "1.2.3.10",
        "< 1.2.3.1": "1.2.3",
        "v1.3.0.0": "1.3.0",
        "2.0.0-rc1": "2.0.0-rc1",
        "~> 1": "1.4.0+b",
    }
    install_all(project, [f"acme/net/any {constraint}" for constraint in chosen])
    assert versions(project) == list(chosen.values())
    assert "Fetching" not in project.run("init").stdout
    project.write("versions.tf", 'terraform {\nrequired_version = ">= 1.6.0.1"\n}')
    project.run("validate")
    call(project, a="acme/net/any >= 2.0.0-01")
    assert "in a version that fits" in init_both(project, code=1)


def test_a_subfolder_is_recorded_as_tofu_spells_it(project: Project, registry: Registry, repository: Path) -> None:
    registry.pages["/net.zip"] = Page(ARCHIVE)
    registry.publish_module("1.0.0", "/net.zip")
    endings = ["///parts/inner", "////parts//inner/", "//./parts/x/../inner", "//", "///", "//.", "//parts/.."]
    packages = [f"git::file://{repository}", "acme/net/any", f"{registry.url}/net.zip", "github.com/acme/net"]
    sources = [package + ending for package in packages for ending in endings]
    sources += [f"{registry.url}/net.zip//{pattern}" for pattern in ("*/inner", "p*r*s/[h-j]nner", "/../parts/inner")]
    install_all(project, [*sources, "github.com/acme/net/parts///inner?ref=v1", "github.com/acme/net/"])


def test_a_subfolder_may_be_recorded_in_another_spelling(project: Project, registry: Registry) -> None:
    registry.pages["/net.zip"] = Page(ARCHIVE)
    call(project, top=f"{registry.url}/net.zip", inner=f"{registry.url}/net.zip//parts/inner")
    project.run("init")
    call(project, top=f"{registry.url}/net.zip//.", inner=f"{registry.url}/net.zip///parts/inner")
    project.run("validate")


def test_an_archive_may_have_any_checksum_that_tofu_takes(project: Project, registry: Registry) -> None:
    registry.pages["/files/net.zip"] = Page(ARCHIVE)
    (project.folder / "net.zip").write_bytes(ARCHIVE)
    for content, code in ((ARCHIVE, 0), (b"other", 1)):
        lists = {
            "gnu": f"{'0' * 64}  other.zip\n{digest('sha256', content)} *net.zip\n",
            "bsd": f"# Made by us\nSHA512 (net.zip) = {digest('sha512', content)}",
            "relative": f"{digest('md5', content)}  ./files/net.zip\r\n",
            "bare": digest("sha1", content),
        }
        registry.pages |= {f"/{name}": Page(text.encode()) for name, text in lists.items()}
        checksums = [f"file:{registry.url}/{name}" for name in lists]
        for algorithm in ("md5", "sha1", "sha256", "sha512"):
            checksums += [f"{algorithm}:{digest(algorithm, content)}", digest(algorithm, content).upper()]
        sources = [f"{registry.url}/files/net.zip?checksum={checksum}" for checksum in checksums]
        sources.append(f"{project.folder}/net.zip?checksum=MD5:{digest('md5', content)}")
        call(project, **{f"m{number}": source for number, source in enumerate(sources)})
        assert init_both(project, code).count("does not have the checksum") == code * len(sources)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("net.zip?checksum=crc32:00000000", "cannot be read"),
        ("net.zip?checksum=abcd", "cannot be read"),
        ("net.zip?checksum=file:URL/list", "has no checksum for `net.zip`"),
        (f"net.zip?archive=false&checksum={'0' * 32}", "an archive can have"),
    ],
)
def test_a_checksum_that_cannot_be_checked_is_refused(
    project: Project, registry: Registry, ending: str, cause: str
) -> None:
    registry.pages |= {"/net.zip": Page(ARCHIVE), "/list": Page(f"{digest('md5')}  other.zip\n".encode())}
    call(project, a=f"{registry.url}/{ending.replace('URL', registry.url)}")
    assert cause in init_both(project, code=1)


def test_archives_and_referrals_come_in_many_forms(project: Project, registry: Registry) -> None:
    referral = f"<!-- <body> --><META content='{registry.url}/b?a=1&#38;archive=txz' NAME = terraform-get>"
    registry.pages |= {
        "/a.tar.bz2": Page(tarred(package("bz2"), bz2.compress)),
        "/a.tar.xz": Page(tarred(package("xz"), lzma.compress)),
        "/b": Page(tarred(package("xz"), lzma.compress)),
        "/rooted.zip": Page(zipped({f"/{name}": text for name, text in package("rooted").items()})),
        "/page.zip": Page(referral.encode()),
    }
    registry.publish_module("1.0.0", "")
    download = "/modules/acme/net/any/1.0.0/download"
    registry.pages[f"{download}/moved"] = json_page({})
    registry.pages[f"{download}/moved"].headers["X-Terraform-Get"] = "./a.zip"
    registry.pages[download] = Page(status=302, headers={"Location": f"{download}/moved"})
    registry.pages["/modules/acme/net/any/1.0.0/a.zip"] = Page(ARCHIVE)
    paths = ["a.tar.bz2", "a.tar.xz?archive=&checksum=", "b?archive=txz", "rooted.zip", "page.zip?archive=0"]
    install_all(project, ["acme/net/any", *(f"{registry.url}/{path}" for path in paths)])


def test_an_archive_gives_the_files_that_tofu_makes_of_it(project: Project, registry: Registry) -> None:
    files = package("") | {"python": "->/usr/bin/python3", "lost": "->nowhere", "copy.txt": "=>main.tf"}
    # Without the flag that says that a name is UTF-8.
    unflagged = zipped(package("") | {"caf__.txt": ""}).replace(b"caf__", "café".encode())
    registry.pages |= {"/a.tgz": Page(tarred(files)), "/b.zip": Page(unflagged)}
    call(project, a=f"{registry.url}/a.tgz", b=f"{registry.url}/b.zip")
    modules, found = project.folder / ".terraform/modules", []
    for run in (project.tofu, project.run):
        start_over(project)
        run("init")
        paths = [path for path in modules.glob("*/*") if not path.is_dir()]
        found.append({path: path.lstat().st_mode for path in paths if path.name != "copy.txt"})
    assert found[0] == found[1]
    assert (modules / "b/café.txt").exists()
    assert (modules / "a/copy.txt").read_text() == files["main.tf"]


def test_the_calls_of_a_replaced_module_are_chosen_anew(project: Project, registry: Registry) -> None:
    outer = 'module "n" { source = "acme/net/any" }\noutput "a" { value = module.n.a }'
    registry.pages |= {"/net.zip": Page(ARCHIVE), "/outer.zip": Page(zipped({"main.tf": outer}))}
    for number, run in enumerate((project.run, project.run, project.tofu), 1):
        registry.publish_module(f"{number}.0.0", "/net.zip")
        call(project, a=f"{registry.url}/outer.zip?release={number}")
        run("init")
        assert versions(project) == [f"{number}.0.0"]


def test_ssh_gets_the_key_and_the_path_of_a_git_source(project: Project, repository: Path) -> None:
    """The script stands in for ssh, and runs git's command on this machine."""
    shutil.copytree(repository, project.folder / "My%20Net")
    script(project, "ssh", '[ "$1" = -i ] && cat "$2" >>keys; for last; do :; done; eval "$(echo "$last" | tr -d /)"')
    project.environment |= {"GIT_SSH_COMMAND": "./ssh", "GIT_SSH_VARIANT": "simple", "GIT_ALLOW_PROTOCOL": "ssh"}
    key = base64.b64encode(b"private\n").decode()
    call(project, a=f"git@127.0.0.1:My%20Net?ref=v1&depth=all&sshkey={key}")
    assert key not in init_both(project)
    assert (project.folder / "keys").read_text() == "private\n" * 2


def test_git_gets_an_address_as_it_was_written(project: Project, repository: Path) -> None:
    addresses = ["codecommit::eu-west-1://", "git+ssh://127.0.0.1/", "ssh-alias:", "https://127.0.0.1:443/"]
    aliases = "".join(f"insteadOf = {address}\n" for address in addresses)
    project.write("home/.gitconfig", f'[url "file://{repository.parent}/"]\n{aliases}')
    install_all(project, [f"git::{address}net.git?ref=v1&ref=other" for address in addresses])


def test_mercurial_is_run_for_its_sources(project: Project, repository: Path) -> None:
    """The script stands in for hg."""
    clone, update = 'mkdir "$5"; echo "$4" >"$5/from"', f'echo "$3" >revision; cp {repository}/main.tf .'
    script(project, "bin/hg", f"case $1 in clone) {clone};; update) {update};; esac")
    project.environment["PATH"] = f"{project.folder}/bin:{project.environment['PATH']}"
    install_all(project, ["hg::https://127.0.0.1/net?rev=v1"])
    folder = project.folder / ".terraform/modules/m00"
    assert [(folder / name).read_text() for name in ("from", "revision")] == ["https://127.0.0.1/net\n", "v1\n"]
