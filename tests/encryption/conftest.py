"""Every project here has a secret in its state."""

import pytest

from encryption.steps import RESOURCES, SECRET
from support.project import Project


@pytest.fixture(autouse=True)
def resources(project: Project) -> None:
    project.environment["TF_VAR_secret"] = SECRET
    project.write("main.tf", RESOURCES)
