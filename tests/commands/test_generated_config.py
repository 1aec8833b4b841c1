"""What `plan -generate-config-out` writes."""

import json
from urllib.parse import urlencode

from backends.stores import serving_moto

STATEMENT = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
TRUST = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}


def document(statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def test_a_deprecated_block_does_not_take_over_what_others_manage(project):
    with serving_moto() as moto:

        def iam(action, **fields):
            form = urlencode({"Action": action, "Version": "2010-05-08", "RoleName": "old", **fields})
            return moto.send("POST", "/", form.encode(), "iam").read().decode()

        iam("CreateRole", AssumeRolePolicyDocument=document(TRUST))
        iam("PutRolePolicy", PolicyName="first", PolicyDocument=document(STATEMENT))
        project.environment["AWS_ENDPOINT_URL"] = moto.url
        project.require("hashicorp/aws")
        project.configure("""
            provider "aws" {
              region                      = "us-east-1"
              access_key                  = "unused"
              secret_key                  = "unused"
              skip_credentials_validation = true
              skip_metadata_api_check     = true
              skip_requesting_account_id  = true
            }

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
