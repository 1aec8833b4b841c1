"""Which external object is meant, and when it is absent."""

import re

from mocks.faults import refuse
from mocks.server import Reply
from support.crossplane_objects import OTHER_ACCOUNT, READING, REGION, TRUST, left_behind
from support.managed import ACCEPT_ABSENCE, EXTERNAL_NAME


def test_name_that_the_server_gave_is_never_created_anew(aws_estate, aws, cloud):
    estate = aws_estate
    vpc = cloud("ec2", "us-west-1").create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    cloud("sns", "us-west-1").create_topic(Name="news")
    main = estate.create("VPC", "main", REGION | {"cidrBlock": "10.1.0.0/16"}, {EXTERNAL_NAME: vpc})
    # One of settle's own kinds, whose name is chosen. Its namesake in another region is not it.
    topic = estate.create("Topic", "the-topic", REGION, {EXTERNAL_NAME: "news"})
    estate.start()
    main.wait_for("NotFound", vpc)
    assert topic.settled().status["atProvider"]["arn"] == "arn:aws:sns:eu-west-1:123456789012:news"
    assert topic.annotations[EXTERNAL_NAME] == "news"

    main.edit(region="us-west-1")
    assert main.settled().annotations[EXTERNAL_NAME] == vpc
    cloud("ec2", "us-west-1").delete_vpc(VpcId=vpc)
    token = re.search(rf"{ACCEPT_ABSENCE} to (\w+)", main.wait_for("NotFound", "is gone"))[1]
    assert "CreateVpc" not in aws.changes()
    main.annotate(ACCEPT_ABSENCE, token)
    main.wait_until(lambda: main.annotations[EXTERNAL_NAME] != vpc, "has a successor")
    assert aws.changes().count("CreateVpc") == 1


def test_credentials_of_another_account_stop_everything(aws_estate, aws):
    estate, config = aws_estate, aws_estate.get("ProviderConfig", "default")
    elsewhere = {"arn": f"arn:aws:iam::{OTHER_ACCOUNT}:role/theirs"}
    theirs = left_behind(estate, "Role", "theirs", "theirs", {"assumeRolePolicy": TRUST}, elsewhere)
    estate.start()
    role = estate.create("Role", "app", {"assumeRolePolicy": TRUST}).settled()
    theirs.wait_for("WrongAccount", OTHER_ACCOUNT, "123456789012")
    theirs.annotate("crossplane.io/paused", "true")
    theirs.wait_for("ReconcilePaused")

    config.change(assumeRoleChain=[{"roleARN": f"arn:aws:iam::{OTHER_ACCOUNT}:role/prod"}])
    role.wait_for("WrongAccount", OTHER_ACCOUNT, "123456789012")
    role.delete().wait_for("WrongAccount")
    assert aws.changes() == ["CreateRole"]
    config.change(assumeRoleChain=None)
    role.wait_until_gone()
    assert aws.changes() == ["CreateRole", "DeleteRole"]


def test_status_and_selector_never_lead_to_another_object(aws_estate, aws, cloud):
    estate, kms = aws_estate, cloud("kms")
    vpc = cloud("ec2").create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    network = REGION | {"cidrBlock": "10.1.0.0/16", "tags": {"team": "a"}}
    mistyped = left_behind(estate, "VPC", "main", "vpc-0123456789abcdef0", network, {"id": vpc})
    for name in ("first", "in-use"):
        key = kms.create_key()["KeyMetadata"]["KeyId"]
        estate.create("Key", name, REGION, {EXTERNAL_NAME: key}, {"use": "data"}, managementPolicies=["Observe"])
    kms.create_alias(AliasName="alias/data", TargetKeyId=key)
    alias = estate.create("Alias", "data", REGION | {"targetKeyIdSelector": {"matchLabels": {"use": "data"}}})
    estate.start()

    mistyped.wait_for("NotFound", "vpc-0123456789abcdef0")
    assert alias.settled().status["atProvider"]["targetKeyId"] == key
    assert not aws.changes()

    alias.edit(targetKeyIdSelector={"policy": {"resolve": "Always"}})
    first = estate.get("Key", "first").annotations[EXTERNAL_NAME]
    assert alias.settled().status["atProvider"]["targetKeyId"] == first
    observed = estate.get("Key", "in-use")
    observed.edit(region="us-west-1")
    observed.wait_for("ReconcileError", "spec.forProvider.region", "eu-west-1")


def test_neither_an_error_nor_a_lost_annotation_is_absence(aws_estate, aws, cloud):
    estate = aws_estate
    denial = Reply(400, {"__type": "AccessDeniedException", "message": "not allowed"})
    aws.faults.append(refuse(denial, lambda it: "DescribeResourcePolicies" in it.headers.get("X-Amz-Target", "")))
    policy = estate.create("ResourcePolicy", "theirs", REGION | {"policyDocument": READING})
    vpc = cloud("ec2").create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    replaced = left_behind(estate, "VPC", "main", vpc, REGION | {"cidrBlock": "10.1.0.0/16"}, {})
    estate.cluster.request("PATCH", replaced.path, {"metadata": {"annotations": None}})
    estate.start()

    policy.wait_for("ReconcileError", "cannot look for", "not allowed")
    assert replaced.settled().annotations[EXTERNAL_NAME] == vpc
    assert not aws.changes()


def test_one_role_in_both_scopes(aws_estate, aws):
    estate = aws_estate
    estate.start()
    old = estate.create("Role", "app", {"assumeRolePolicy": TRUST}).settled()
    estate.create("shop/Role", "app", {"assumeRolePolicy": TRUST}).settled()
    old.delete().wait_until_gone()
    assert "Role/shop/app" in old.wait_for_event("ReleasedExternalResource")["note"]
    assert aws.changes() == ["CreateRole"]


def test_deletion_hits_only_its_own_object(aws_estate, cloud):
    estate, ec2, logs = aws_estate, cloud("ec2"), cloud("logs")
    acl = ec2.create_network_acl(VpcId=ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"])["NetworkAcl"][
        "NetworkAclId"
    ]
    ec2.create_network_acl_entry(
        NetworkAclId=acl, RuleNumber=100, Egress=True, Protocol="-1", RuleAction="allow", CidrBlock="10.0.0.0/8"
    )
    fields = {"networkAclId": acl, "ruleNumber": 100, "protocol": "-1", "ruleAction": "deny", "cidrBlock": "10.0.0.0/8"}
    rule = estate.create("NetworkACLRule", "in", REGION | fields | {"egress": False})
    streams = {}
    for group in ("going", "paused"):
        logs.create_log_group(logGroupName=group)
        logs.create_log_stream(logGroupName=group, logStreamName="app")
        streams[group] = left_behind(
            estate, "Stream", group, "app", REGION | {"name": "app", "logGroupName": group}, {}
        )
    streams["paused"].annotate("crossplane.io/paused", "true")
    estate.start()

    rule.settled().edit(egress=True)
    rule.wait_for("ReplacementRequired")
    for managed in (rule, streams["going"].settled()):
        managed.delete().wait_until_gone()
    entries = ec2.describe_network_acls(NetworkAclIds=[acl])["NetworkAcls"][0]["Entries"]
    assert [it["Egress"] for it in entries if it["RuleNumber"] == 100] == [True]
    assert [len(logs.describe_log_streams(logGroupName=it)["logStreams"]) for it in streams] == [0, 1]
