"""A cluster as Crossplane leaves it, and the dry run."""

import json
import re

from support.crossplane_objects import READING, REGION, TRUST, left_behind


def dry_run(estate):
    operator = estate.start("-dry-run", "-json")
    forecasts = [json.loads(line) for line in operator.finish().stdout.splitlines()]
    assert not [call for call in operator.calls() if call.is_write]
    return {re.sub(r"\..*?/", "/", it["object"], count=1): it for it in forecasts}


def test_dry_run_tells_what_would_be_done(aws_estate, aws, cloud):
    estate = aws_estate
    for name in ("edited", "going"):
        cloud("iam").create_role(RoleName=name, AssumeRolePolicyDocument=TRUST)
    left_behind(estate, "Role", "edited", "edited", {"assumeRolePolicy": TRUST, "description": "new"}, {})
    left_behind(estate, "Role", "going", "going", {"assumeRolePolicy": TRUST}, {}).delete()
    left_behind(estate, "VPC", "lost", "vpc-0123456789abcdef0", REGION | {"cidrBlock": "10.1.0.0/16"}, {})
    estate.create("Role", "new", {"assumeRolePolicy": TRUST})
    estate.create("Subnet", "later", REGION | {"vpcIdRef": {"name": "none"}})

    forecasts = dry_run(estate)
    assert {name: it["action"] for name, it in forecasts.items()} == {
        "Role/edited": "update",
        "Role/going": "delete",
        "Role/new": "create",
        "Subnet/later": "wait",
        "VPC/lost": "stop",
    }
    assert forecasts["Role/edited"]["notes"][-1] == "it would update spec.forProvider.description"
    assert not aws.changes()


def test_every_object_stays_as_it_was(aws_estate, aws, cloud):
    estate, iam = aws_estate, cloud("iam")
    vpc = cloud("ec2").create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    subnet = cloud("ec2").create_subnet(VpcId=vpc, CidrBlock="10.1.1.0/24")["Subnet"]["SubnetId"]
    policy = iam.create_policy(PolicyName="readers", Path="/team/", PolicyDocument=READING)["Policy"]["Arn"]
    iam.create_role(RoleName="app", AssumeRolePolicyDocument=TRUST)
    iam.attach_role_policy(RoleName="app", PolicyArn=policy)
    iam.create_user(UserName="ci")
    key = iam.create_access_key(UserName="ci")["AccessKey"]
    network = REGION | {"cidrBlock": "10.1.1.0/24", "vpcId": vpc, "vpcIdRef": {"name": "main"}}
    objects = [
        left_behind(estate, "VPC", "main", vpc, REGION | {"cidrBlock": "10.1.0.0/16"}, {}),
        left_behind(estate, "Subnet", "a", subnet, network),
        left_behind(estate, "Policy", "readers", "readers", {"policy": READING, "path": "/team/"}, {"id": policy}),
        left_behind(estate, "Role", "the-role", "app", {"assumeRolePolicy": TRUST}),
        # Its id is none that the importer takes.
        left_behind(estate, "RolePolicyAttachment", "a", "app-2025", {"role": "app", "policyArn": policy}, {}),
        left_behind(estate, "AccessKey", "ci", key["AccessKeyId"], {"user": "ci"}, {}),
    ]
    objects[-1].change(writeConnectionSecretToRef={"name": "ci", "namespace": "default"})
    details = {"username": key["AccessKeyId"], "extra": "theirs"}
    details |= dict.fromkeys(("password", "attribute.secret"), key["SecretAccessKey"])
    owner = {"apiVersion": "iam.aws.upbound.io/v1beta1", "kind": "AccessKey", "name": "ci", "uid": objects[-1].uid}
    secret = {"metadata": {"name": "ci", "ownerReferences": [owner]}, "stringData": details}
    estate.cluster.request("POST", "/api/v1/namespaces/default/secrets", secret)
    before = [(it.annotations, it.read()["spec"]) for it in objects]

    assert [it["action"] for it in dry_run(estate).values()] == ["keep"] * len(objects)
    operator = estate.start()
    for managed in objects:
        managed.settled()
    operator.wait_for_passes(2 * len(objects))
    assert not aws.changes()
    assert [(it.annotations, it.read()["spec"]) for it in objects] == before
    assert estate.secret("ci") == details
    assert "Composed" in [condition["type"] for condition in objects[0].status["conditions"]]

    objects[0].delete().wait_for("Waiting", "Subnet/a")
    objects[1].delete().wait_until_gone()
    objects[0].wait_until_gone()
    assert aws.changes() == ["DeleteSubnet", "DeleteVpc"]
