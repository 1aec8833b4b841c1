"""What `plan -generate-config-out` writes."""

import json

STATEMENT = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
TRUST = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}


def document(statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def test_a_deprecated_block_does_not_take_over_what_others_manage(project, aws):
    def iam(action, **fields):
        return aws.call("iam", Action=action, Version="2010-05-08", RoleName="old", **fields)

    iam("CreateRole", AssumeRolePolicyDocument=document(TRUST))
    iam("PutRolePolicy", PolicyName="first", PolicyDocument=document(STATEMENT))
    project.configure("""
        import {
          to = aws_iam_role.old
          id = "old"
        }
    """)

    project.run("plan", "-generate-config-out=generated.tf")
    assert "inline_policy" not in (project.folder / "generated.tf").read_text()

    project.apply()
    iam("PutRolePolicy", PolicyName="second", PolicyDocument=document(STATEMENT))
    project.apply()
    assert "second" in iam("ListRolePolicies")


def test_defaults_and_what_the_provider_refuses_are_left_out(project, aws):
    created = aws.call("ec2", Action="CreateVpc", Version="2016-11-15", CidrBlock="10.9.0.0/16")
    network = created.partition("<vpcId>")[2].partition("<")[0]
    aws.call(
        "ec2", Action="ModifyVpcAttribute", Version="2016-11-15", VpcId=network, **{"EnableDnsSupport.Value": "false"}
    )
    tag = {"ResourceId.1": network, "Tag.1.Key": "team", "Tag.1.Value": "core"}
    aws.call("ec2", Action="CreateTags", Version="2016-11-15", **tag)
    project.configure(f'import {{\nto = aws_vpc.old\nid = "{network}"\n}}')

    result = project.run("plan", "-generate-config-out=generated.tf")
    assert result.stdout.names("1 to import", "0 to change")
    assert not result.warnings
    written = set((project.folder / "generated.tf").read_text().split())
    assert written >= {"cidr_block", "enable_dns_support", "tags"}
    assert not written & {"ipv6_netmask_length", "instance_tenancy", "assign_generated_ipv6_cidr_block", "tags_all"}
