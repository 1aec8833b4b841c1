"""A list that one resource claims as a whole, against the resources that are its items."""

ROLE = """
    resource "aws_iam_role" "app" {
      name               = "app"
      assume_role_policy = local.policy

      inline_policy {
        name   = "inline"
        policy = local.policy
      }
    }

    resource "aws_iam_role_policy" "separate" {
      role   = aws_iam_role.app.name
      name   = "separate"
      policy = local.policy
    }

    locals {
      policy = jsonencode({
        Version   = "2012-10-17"
        Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Resource = "*" }]
      })
    }
"""


def group(extra=""):
    return f"""
        resource "aws_security_group" "web" {{
          name = "web"
          {extra}

          ingress {{
            from_port   = 443
            to_port     = 443
            protocol    = "tcp"
            cidr_blocks = ["10.1.0.0/16"]
          }}
        }}
    """


def rule(name, direction):
    return f"""
        resource "aws_vpc_security_group_{direction}_rule" "{name}" {{
          security_group_id = aws_security_group.web.id
          ip_protocol       = "tcp"
          from_port         = 443
          to_port           = 443
          cidr_ipv4         = "10.2.0.0/16"
        }}
    """


def test_inline_lists_and_separate_resources_are_rivals_until_the_list_is_left_to_them(project, aws):
    rivals = (
        *("aws_security_group.web", "aws_vpc_security_group_ingress_rule.extra"),
        *("aws_iam_role.app", "aws_iam_role_policy.separate"),
    )
    project.configure(group() + rule("outward", "egress"))
    assert project.apply().is_settled

    project.write("more.tf", rule("extra", "ingress") + ROLE)
    assert project.apply(code=1).errors.names(*rivals, "ingress", "inline_policy")
    written = aws.changes()
    errors = project.apply(code=1).errors
    assert errors.names(*rivals, "ignore_changes")
    assert not errors.names("outward")
    assert aws.changes() == written

    project.write("main.tf", group("lifecycle { ignore_changes = [ingress] }") + rule("outward", "egress"))
    project.write("more.tf", rule("extra", "ingress") + ROLE.replace('name   = "separate"', 'name   = "inline"'))
    assert project.apply().is_settled
