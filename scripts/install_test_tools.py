"""Install OpenTofu and the other programs and providers that the tests use from conda-forge, and print the folder.

The folder gets `bin/`, a filesystem mirror in `mirror/`, `cli.tfrc`, which points an engine at that mirror alone,
and a folder for each server. For root, `postgresql/` and `openssh/` are links into /var/cache. `scripts/test` runs this
with `py-rattler`.
"""

import argparse
import asyncio
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

OPENTOFU = "1.11.5"
POSTGRESQL = "18.6"
KUBERNETES = ["kubernetes-server==1.34.3", "kubernetes-client=1.34", "etcd==3.4.16"]
SERVERS = {
    # nss_wrapper gives sshd an account that the machine does not have.
    "openssh": ["openssh==10.5p1", "nss_wrapper==1.1.16"],
    "consul": ["consul==1.7.3"],
    "vault": ["vault==1.21.4"],
    "azurite": ["nodejs==22.22.3"],
    # Its package takes GTK, ALSA and D-Bus for granted, and does not start without them even if it is headless.
    "firefox": ["firefox==157.0", "geckodriver==0.37.1", "gtk3", "alsa-lib", "dbus"],
}
GCS_EMULATOR = ["gcp-storage-emulator==2026.7.19", "google-crc32c==1.9.1"]
FROM_NPM = {"azurite": ["azurite@3.35.0"]}
TEAM_TOOLS = {"conftest": "0.68.0", "terragrunt": "1.0.6"}
PROVIDERS = {
    "cyrilgdn/postgresql": "1.26.0",
    "hashicorp/archive": "2.8.0",
    "hashicorp/aws": "6.46.0",
    "hashicorp/external": "2.4.0",
    "hashicorp/http": "3.6.0",
    "hashicorp/local": "2.9.0",
    "hashicorp/null": "3.3.0",
    "hashicorp/random": "3.9.0",
    "hashicorp/time": "0.14.0",
    "hashicorp/tls": "4.3.0",
    "integrations/github": "5.45.0",
    "mastercard/restapi": "3.0.0",
}
DEMO_PROVIDERS = ["integrations/github"]
PUBLIC_HOSTS = ("registry.opentofu.org", "registry.terraform.io")

Environments = dict[str, list[str]]  # The packages to install, by folder name.


def type_name(source: str) -> str:
    return source.partition("/")[2]


def environments(providers: list[str], for_tests: bool) -> Environments:
    plugins = [f"terraform-provider-{type_name(source)}=={PROVIDERS[source]}" for source in providers]
    wanted = {"packages": [f"opentofu=={OPENTOFU}", *plugins]}
    if for_tests:
        wanted["packages"] += [f"{name}=={version}" for name, version in TEAM_TOOLS.items()]
        wanted["postgresql"] = [f"postgresql=={POSTGRESQL}"]
        wanted["kubernetes"] = KUBERNETES
    return wanted


async def install_packages(tools: Path, wanted: Environments, unused: str = "terraform") -> None:
    """Leaves out the dependencies whose names match `unused`. Terragrunt asks for Terraform, which no test runs."""
    # Imported here, so that a run with nothing to do stays quick.
    import rattler

    downloads = tools / "downloads"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    for name, specs in wanted.items():
        records = await rattler.solve(
            ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        records = [record for record in records if not re.fullmatch(unused, record.name.normalized)]
        prefix = (tools / name).resolve()
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)


def lay_out_mirror(tools: Path, providers: list[str]) -> None:
    # conda-forge files every provider under one namespace, whatever its real source.
    packaged = tools / "packages" / "plugins" / "registry.terraform.io" / "hashicorp"
    mirror = tools / "mirror"
    for source in providers:
        for host in PUBLIC_HOSTS:
            shutil.copytree(packaged / type_name(source), mirror / host / source, copy_function=os.link)
    path = json.dumps(str(mirror), ensure_ascii=False)
    (tools / "cli.tfrc").write_text(
        f"disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{ path = {path} }}\n}}\n"
    )


def remove(folder: Path) -> None:
    shutil.rmtree(folder.resolve(), ignore_errors=True)
    folder.unlink(missing_ok=True)


def link_to_public_folder(link: Path) -> None:
    """For servers that root runs as `nobody`. They cannot be moved, and other users cannot read root's home."""
    folder = Path(tempfile.mkdtemp(prefix=f"settle-test-{link.name}-", dir="/var/cache"))
    folder.chmod(0o755)
    link.symlink_to(folder)


def install(tools: Path, wanted: Environments, providers: list[str]) -> None:
    for name in ("bin", "downloads", "mirror", *wanted):
        remove(tools / name)
    if "postgresql" in wanted and os.geteuid() == 0:
        link_to_public_folder(tools / "postgresql")
    asyncio.run(install_packages(tools, wanted))
    lay_out_mirror(tools, providers)
    (tools / "bin").mkdir()
    for name in ("tofu", *TEAM_TOOLS):
        if (program := tools / "packages" / "bin" / name).exists():
            (tools / "bin" / name).symlink_to(program)


def add_server(tools: Path, name: str) -> None:
    """Each has a stamp of its own, so that a new release does not cost the providers' download."""
    folder, description = tools / name, json.dumps([str(tools), SERVERS[name], *FROM_NPM.get(name, [])])
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text() == description:
        return
    print(f"Installing {name} into {tools}", file=sys.stderr)
    remove(folder)
    if name == "openssh" and os.geteuid() == 0:
        link_to_public_folder(folder)
    asyncio.run(install_packages(tools, {name: SERVERS[name]}))
    if name in FROM_NPM:
        npm = [f"{folder}/bin/node", f"{folder}/bin/npm", "install", "--ignore-scripts", "--no-audit"]
        subprocess.run([*npm, "--loglevel=error", f"--prefix={folder}", *FROM_NPM[name]], stdout=sys.stderr, check=True)
    stamp.write_text(description)


def add_gcs_emulator(tools: Path) -> None:
    """It is on PyPI, and gets an environment of its own."""
    folder, description = tools / "gcs", json.dumps([str(tools), GCS_EMULATOR])
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text() == description:
        return
    print(f"Installing the Cloud Storage emulator into {tools}", file=sys.stderr)
    subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, *GCS_EMULATOR], check=True, stdout=sys.stderr)
    stamp.write_text(description)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the tools go")
    parser.add_argument("--demo", action="store_true", help="install only what scripts/demo needs")
    arguments = parser.parse_args()
    tools: Path = arguments.folder.resolve()
    os.umask(0o022)
    tools.mkdir(parents=True, exist_ok=True)
    providers = DEMO_PROVIDERS if arguments.demo else list(PROVIDERS)
    wanted = environments(providers, for_tests=not arguments.demo)
    description = json.dumps([str(tools), wanted])
    # The stamp is also the lock, so that two test runs do not install at once.
    with (tools / "installed").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != description or not all((tools / name).exists() for name in wanted):
            print(f"Installing OpenTofu and providers into {tools}", file=sys.stderr)
            stamp.truncate(0)
            install(tools, wanted, providers)
            stamp.write(description)
        if not arguments.demo:
            add_gcs_emulator(tools)
            for name in SERVERS:
                add_server(tools, name)
    print(tools)


if __name__ == "__main__":
    main()
