"""Root modules in folders of a project."""

import os
import shutil
from collections.abc import Sequence

from .project import Project


def write_stack(project: Project, name: str, text: str, reads: Sequence[str] = ()) -> None:
    """It gets the project's providers, and as `local.NAME` the outputs of each stack that it reads."""
    project.write(f"{name}/main.tf", text)
    for settings in project.folder.glob("*.tf"):
        shutil.copy(settings, project.folder / name)
    project.write(f"{name}/states.tf", "".join(_reader(name, other) for other in reads))


def _reader(stack: str, other: str) -> str:
    label, path = other.rpartition("/")[2], os.path.relpath(f"{other}/terraform.tfstate", stack)
    return f"""
        data "terraform_remote_state" "{label}" {{
          backend = "local"
          config  = {{ path = "{path}" }}
        }}
        locals {{ {label} = data.terraform_remote_state.{label}.outputs }}
    """


def relay(value: str, extra: str = "") -> str:
    """One object that takes the expression `value`, and outputs of its id and of what it has made of that."""
    return f"""
        resource "terraform_data" "it" {{
          input = {value}
          {extra}
        }}
        output "id" {{ value = terraform_data.it.id }}
        output "value" {{ value = terraform_data.it.output }}
    """


def write_chain(project: Project, cidr: str = "10.0.0.0/16") -> None:
    """`app` reads `data`, which reads `network`. By name their order would be the reverse."""
    write_stack(project, "network", relay("local.cidr") + f'\nlocals {{ cidr = "{cidr}" }}')
    write_stack(project, "data", relay('"db in ${local.network.value}"'), reads=["network"])
    write_stack(project, "app", relay('"app on ${local.data.value}"'), reads=["data"])


def row(text: str, stack: str) -> str:
    """What the last table of stacks says of one."""
    lines = text.rpartition("Stacks:\n")[2].splitlines()
    return next(line.split(maxsplit=1)[1] for line in lines if line.startswith(f"  {stack} "))


def output(project: Project, stack: str, name: str = "value") -> object:
    return project.run(f"-chdir={stack}", "output", "-json", name).json
