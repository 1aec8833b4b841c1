"""A guess about which object an address means never overrides the configuration."""

from dataclasses import replace

from mocks.server import error


def test_likely_rename_keeps_create_before_destroy(project, rest):
    def regions(request, proceed):
        if request.path.startswith("/west/"):
            return error(403, "no quota in this region")
        return proceed(replace(request, path=request.path.removeprefix("/east")))

    rest.faults.append(regions)
    project.configure("""
        variable "region" { type = string }

        resource "restapi_object" "db" {
          for_each  = toset([var.region])
          path      = "/${each.key}/objects"
          object_id = "db"
          data      = jsonencode({ id = "db" })
          lifecycle { create_before_destroy = true }
        }

        resource "terraform_data" "client" { input = one(values(restapi_object.db)).path }
    """)
    project.apply(region="east")

    result = project.apply(code=1, region="west")
    assert rest.writes("DELETE") == []
    assert result.is_unsettled


def test_owner_that_ignores_a_value_is_no_rival_of_the_one_that_sets_it(project, aws):
    project.configure("""
        resource "aws_ssm_parameter" "placeholder" {
          name  = "/app/url"
          type  = "String"
          value = "unset"
          lifecycle { ignore_changes = [value] }
        }

        resource "aws_ssm_parameter" "value" {
          name      = aws_ssm_parameter.placeholder.name
          type      = "String"
          value     = "https://example.test"
          overwrite = true
        }
    """)

    assert project.apply().is_settled
    project.assert_at_rest()


def test_owners_that_differ_in_a_nested_block_are_rivals(project, aws):
    def versioning(name, status):
        return f"""
            resource "aws_s3_bucket_versioning" "{name}" {{
              bucket = "assets"
              versioning_configuration {{ status = "{status}" }}
            }}
        """

    aws.call("s3", "PUT", "/assets")
    project.configure(versioning("on", "Enabled"))
    project.apply()
    project.write("second.tf", versioning("off", "Suspended"))

    result = project.try_apply()
    assert result.is_unsettled
    assert not result.output.names("they agree")
    assert result.errors.names("aws_s3_bucket_versioning.on", "aws_s3_bucket_versioning.off")


def test_stored_identity_does_not_fail_a_plan_after_a_provider_setting_changes(project, aws):
    project.configure('resource "aws_cloudwatch_log_group" "app" { name = "app" }')
    project.apply()

    # The account's id is part of the identity, and was empty until now.
    settings = project.folder / "aws.tf"
    lines = settings.read_text().splitlines(keepends=True)
    settings.write_text("".join(line for line in lines if "skip_requesting_account_id" not in line))

    project.assert_at_rest()


def test_planned_identity_of_nulls_does_not_fail_an_update(project, toy):
    project.configure('resource "toy_thing" "a" { name = "old" }')
    project.apply()
    project.write("main.tf", 'resource "toy_thing" "a" { name = "new" }')

    assert project.apply().is_settled
    assert toy.names() == ["new"]
