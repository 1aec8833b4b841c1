"""Terragrunt drives settle, under its own name and through a link."""

import pytest

from support import tools


@pytest.mark.parametrize(("name", "wanted"), [("settle", ">= 1.12"), ("tofu", "~> 1.12.0"), ("terraform", "~> 1.15")])
def test_a_stack_of_two_units(project, name, wanted):
    project.write("network/terragrunt.hcl", f'terraform_version_constraint = "{wanted}"\ninputs = {{ name = "net" }}')
    project.write(
        "network/main.tf",
        """
        variable "name" {}
        resource "terraform_data" "network" { input = "${var.name}-1" }
        output "id" { value = terraform_data.network.output }
        """,
    )
    project.write(
        "app/terragrunt.hcl",
        """
        dependency "network" {
          config_path  = "../network"
          mock_outputs = { id = "unknown" }
        }
        inputs = { network = dependency.network.outputs.id }
        """,
    )
    project.write(
        "app/main.tf",
        """
        variable "network" {}
        resource "terraform_data" "app" { input = "app in ${var.network}" }
        output "place" { value = terraform_data.app.output }
        """,
    )
    (project.folder / name).symlink_to(tools.settle())
    project.environment |= {
        "HOME": str(project.folder / "home"),
        "TG_TF_PATH": str(project.folder / name),
        "TG_NON_INTERACTIVE": "true",
        "TG_TELEMETRY_TRACE_EXPORTER": "none",
        "TG_TELEMETRY_METRIC_EXPORTER": "none",
    }

    def terragrunt(*arguments: str, code: int = 0):
        return project.finish(project.start(*arguments, engine=tools.folder() / "bin" / "terragrunt"), code)

    assert "Failed to identify" not in terragrunt("run", "--all", "--", "plan", "-detailed-exitcode", code=2).output
    assert terragrunt("run", "--all", "apply").output.count("Settled:") == 2
    assert terragrunt("--working-dir=app", "output", "-raw", "place").stdout == "app in net-1"
    terragrunt("run", "--all", "--", "plan", "-detailed-exitcode")
    assert terragrunt("run", "--all", "destroy").output.count("Destroy complete! Resources: 1 destroyed") == 2
