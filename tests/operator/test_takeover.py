"""A cluster as Crossplane leaves it, with Crossplane's CRDs, on moto."""

import json
import re

import boto3
import pytest

from support.cluster import serving
from support.crossplane import SOURCE, TEXT, definition, version
from support.managed import ACCEPT_ABSENCE, ACCEPT_REMOVAL, CREATE_PENDING, CREATE_SUCCEEDED, EXTERNAL_NAME, FINALIZER

REGION = {"region": "eu-west-1"}
TRUST = json.dumps(
    {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}],
    }
)
READING = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:Get*", "Resource": "*"}]}
)
OTHER_ACCOUNT = "222222222222"


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A cluster apart, since these CRDs have the names of settle's own."""
    with serving(tmp_path_factory.mktemp("crossplane")) as server:
        yield server


@pytest.fixture(scope="session")
def installations():
    return {}


@pytest.fixture
def cloud(aws):
    """Gives a service's client, which goes past the log."""
    keys = {"aws_access_key_id": "one", "aws_secret_access_key": "two"}
    return lambda service, region="eu-west-1": boto3.client(service, region, endpoint_url=aws.moto_url, **keys)


def left_behind(estate, kind, name, external_name, fields, shown=None, **spec):
    """With its annotations, its finalizer and its status. A backup has no status."""
    moments = dict.fromkeys((CREATE_PENDING, CREATE_SUCCEEDED), "2025-01-01T00:00:00Z")
    metadata = {"name": name, "annotations": {EXTERNAL_NAME: external_name} | moments, "finalizers": [FINALIZER]}
    managed = estate.submit(kind, metadata, {"forProvider": fields} | spec)
    if shown is not None:
        public = {key: value for key, value in fields.items() if not key.endswith("Ref")}
        conditions = [{"type": name, "status": "True", "reason": "Available"} for name in ("Ready", "Composed")]
        status = {"atProvider": public | {"id": external_name} | shown, "conditions": conditions}
        estate.cluster.request("PATCH", f"{managed.path}/status", {"status": status})
    return managed


def dry_run(estate):
    operator = estate.start("-dry-run", "-json")
    forecasts = [json.loads(line) for line in operator.finish().stdout.splitlines()]
    assert not [call for call in operator.calls() if call.is_write]
    return {re.sub(r"\..*?/", "/", it["object"], count=1): it for it in forecasts}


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


def test_short_manifest_keeps_what_it_omits(aws_estate, aws, cloud):
    estate, iam = aws_estate, cloud("iam")
    boundary = iam.create_policy(PolicyName="boundary", PolicyDocument=READING)["Policy"]["Arn"]
    iam.create_role(
        RoleName="app",
        AssumeRolePolicyDocument=TRUST,
        PermissionsBoundary=boundary,
        MaxSessionDuration=7200,
        Tags=[{"Key": key, "Value": "a"} for key in ("team", "cost")],
    )

    def seen():
        role = iam.get_role(RoleName="app")["Role"]
        tags = {tag["Key"]: tag["Value"] for tag in role.get("Tags", [])}
        return role["PermissionsBoundary"]["PermissionsBoundaryArn"], role["MaxSessionDuration"], tags

    role = estate.create("Role", "app", {"assumeRolePolicy": TRUST, "tags": {"team": "b"}})
    operator = estate.start()
    role.settled()
    assert seen() == (boundary, 7200, {"team": "b", "cost": "a"})
    assert role.read()["metadata"]["generation"] == 1

    operator.stop()
    estate.start()
    role.edit(maxSessionDuration=5400, tags=None)
    role.settled()
    assert seen() == (boundary, 5400, {"cost": "a"})
    role.edit(maxSessionDuration=None)
    role.settled()
    assert seen() == (boundary, 3600, {"cost": "a"})

    iam.delete_role(RoleName="app")
    role.wait_for_event("CreatedExternalResource")
    assert seen() == (boundary, 3600, {"cost": "a"})


def test_field_that_leaves_a_filled_in_spec(aws_estate, aws, cloud):
    estate, iam = aws_estate, cloud("iam")
    iam.create_role(RoleName="app", AssumeRolePolicyDocument=TRUST, Description="theirs", MaxSessionDuration=7200)
    fields = {"assumeRolePolicy": TRUST, "description": "theirs", "maxSessionDuration": 7200}
    role = left_behind(estate, "Role", "app", "app", fields, {})
    estate.start()
    role.settled()

    # Correcting drift does not make the field the author's.
    iam.update_role_description(RoleName="app", Description="by hand")
    role.wait_for_event("UpdatedExternalResource")
    role.edit(description=None)
    assert "description" in role.wait_for_event("KeptOmittedFields")["note"]
    assert iam.get_role(RoleName="app")["Role"]["Description"] == "theirs"

    writes = len(aws.changes())
    role.edit(maxSessionDuration=None, tags={"team": "a"})
    token = re.search(rf"{ACCEPT_REMOVAL} to (\w+)", role.wait_for("RemovalUnclear", "maxSessionDuration"))[1]
    assert len(aws.changes()) == writes
    role.annotate(ACCEPT_REMOVAL, token)
    role.settled()
    found = iam.get_role(RoleName="app")["Role"]
    assert (found["MaxSessionDuration"], len(found["Tags"])) == (3600, 1)


def test_deletion_heeds_what_no_read_shows(aws_estate, aws, cloud):
    estate, secrets = aws_estate, cloud("secretsmanager")
    login = {"Engine": "aurora-postgresql", "MasterUsername": "root", "MasterUserPassword": "not-a-secret"}
    cloud("rds").create_db_cluster(DBClusterIdentifier="orders", **login)
    fields = REGION | {"engine": "aurora-postgresql", "finalSnapshotIdentifier": "last"}
    policies = {"managementPolicies": ["Observe", "Delete"]}
    database = estate.create("Cluster", "orders", fields, {EXTERNAL_NAME: "orders"}, **policies)
    going = []
    for name, window in (("given", {"recoveryWindowInDays": 7}), ("omitted", {})):
        arn = secrets.create_secret(Name=name, SecretString="x")["ARN"]
        going.append(estate.create("Secret", name, REGION | {"name": name} | window, {EXTERNAL_NAME: arn}, **policies))
    estate.start()

    for managed in (database, *going):
        managed.settled().delete()
    # The provider goes on to wait half a minute for the database.
    database.wait_until(
        lambda: cloud("rds").describe_db_cluster_snapshots(SnapshotType="manual")["DBClusterSnapshots"],
        "leaves a snapshot",
    )
    for managed in going:
        managed.wait_until_gone()
    assert len(secrets.list_secrets(IncludePlannedDeletion=True)["SecretList"]) == 2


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
    observed = estate.get("Key", "first")
    observed.edit(region="us-west-1")
    observed.wait_for("ReconcileError", "spec.forProvider.region", "eu-west-1")


def test_nothing_is_ignored_in_silence(aws_estate, aws):
    estate, network = aws_estate, REGION | {"cidrBlock": "10.1.0.0/16"}
    config = {"credentials": {"source": "Upbound"}}
    estate.submit("ClusterProviderConfig", {"name": "hosted"}, config)
    hosted = {"kind": "ClusterProviderConfig", "name": "hosted"}
    old_form = REGION | {"imageScanningConfiguration": [{"scanOnPush": True}]}
    body = {"apiVersion": "ecr.aws.upbound.io/v1beta1", "kind": "Repository", "spec": {"forProvider": old_form}}
    estate.cluster.request("POST", f"/apis/{body['apiVersion']}/repositories", body | {"metadata": {"name": "old"}})
    estate.start()

    estate.create("VPC", "new", network | {"newerField": "x"}).wait_for("ReconcileError", "spec.forProvider.newerField")
    published = estate.create("VPC", "published", network, publishConnectionDetailsTo={"name": "vault"})
    published.wait_for("ReconcileError", "spec.publishConnectionDetailsTo")
    estate.create("shop/VPC", "hosted", network, providerConfigRef=hosted).wait_for("ReconcileError", "Upbound")
    estate.create("User", "mq", REGION).wait_for("ReconcileError", "User.mq.aws.upbound.io", "crd_kind")
    estate.get("Repository", "old").wait_for("ReconcileError", "spec.forProvider.imageScanningConfiguration")
    assert not aws.changes()


def test_each_version_and_each_new_crd_is_served(aws_estate, cloud):
    estate, cluster = aws_estate, aws_estate.cluster
    old_form = REGION | {"imageScanningConfiguration": [{"scanOnPush": True}]}
    body = {"apiVersion": "ecr.aws.upbound.io/v1beta1", "kind": "Repository", "spec": {"forProvider": old_form}}
    cluster.kubectl("apply", "--filename=-", given=json.dumps(body | {"metadata": {"name": "old"}}))
    new = estate.create("Repository", "new", REGION | {"imageScanningConfiguration": {"scanOnPush": True}})
    estate.start()
    estate.get("Repository", "old").settled()
    assert new.settled().status["atProvider"]["imageScanningConfiguration"] == {"scanOnPush": True}
    found = cloud("ecr").describe_repositories()["repositories"]
    assert {it["repositoryName"]: it["imageScanningConfiguration"]["scanOnPush"] for it in found} == {
        "old": True,
        "new": True,
    }

    crd = definition("iam.aws.upbound.io", "Group", "groups", "Cluster", [version("v1beta1", {"path": TEXT}, "arn")])
    group = {"apiVersion": "iam.aws.upbound.io/v1beta1", "kind": "Group", "metadata": {"name": "staff"}}
    cluster.kubectl("apply", "--filename=-", given=json.dumps(crd))
    try:
        cluster.kubectl("wait", "--for=condition=Established", "crd/groups.iam.aws.upbound.io")
        spec = {"forProvider": {}, "deletionPolicy": "Orphan"}
        cluster.kubectl("apply", "--filename=-", given=json.dumps(group | {"spec": spec}))
        new.wait_until(lambda: cloud("iam").list_groups()["Groups"], "is joined by the group")
    finally:
        cluster.kubectl("delete", "crd/groups.iam.aws.upbound.io", "--timeout=60s")
    assert [it["GroupName"] for it in cloud("iam").list_groups()["Groups"]] == ["staff"]


def test_references_and_selectors(aws_estate, aws, cloud):
    estate, chosen = aws_estate, {"matchLabels": {"use": "app"}}

    def vpc(name, number):
        return estate.create("VPC", name, REGION | {"cidrBlock": f"10.{number}.0.0/16"}, labels={"use": "app"})

    subnet = estate.create("Subnet", "a", REGION | {"cidrBlock": "10.2.1.0/24", "vpcIdSelector": chosen})
    attached = {"roleRef": {"name": "the-role"}, "policyArnSelector": chosen}
    attachment = estate.create("RolePolicyAttachment", "a", attached)
    optional = {"name": "none", "policy": {"resolution": "Optional"}}
    operator = estate.start()
    subnet.wait_for("Waiting", "spec.forProvider.vpcId", "selector")
    attachment.wait_for("Waiting", "spec.forProvider")
    estate.create("Subnet", "b", REGION | {"vpcIdRef": optional}).wait_for("ReconcileError", "required")
    second = vpc("second", 2)
    estate.create("Role", "the-role", {"assumeRolePolicy": TRUST}, {EXTERNAL_NAME: "app"})
    policy = estate.create("Policy", "readers", {"policy": READING}, labels={"use": "app"})
    attachment.settled()
    assert subnet.settled().status["atProvider"]["vpcId"] == second.annotations[EXTERNAL_NAME]
    (found,) = cloud("iam").list_attached_role_policies(RoleName="app")["AttachedPolicies"]
    # The names that Crossplane would look under.
    assert found["PolicyName"] == policy.annotations[EXTERNAL_NAME] == "readers"
    assert subnet.annotations[EXTERNAL_NAME] == subnet.status["atProvider"]["id"]

    # The choice stands, after a restart too, and only the chosen one waits.
    first = vpc("first", 1).settled()
    operator.stop()
    estate.start()
    first.delete().wait_until_gone()
    second.delete().wait_for("Waiting", "Subnet/a")
    assert subnet.reason() == "ReconcileSuccess"

    vpc("third", 3).settled()
    second.label("use", "none")
    subnet.edit(vpcIdSelector=chosen | {"policy": {"resolve": "Always"}})
    subnet.wait_for("ReplacementRequired", "spec.forProvider.vpcId")
    assert aws.changes().count("CreateSubnet") == 1


def test_namespaced_object_has_only_its_namespaces_secrets(aws_estate, cloud, project):
    estate, fields = aws_estate, REGION | {"type": "SecureString"}
    project.write("settle.hcl", 'kind "aws_ssm_parameter" { generates = { auto_generate_value = "value" } }')
    theirs = estate.put_secret("value", text="theirs")
    borrowed = {"credentials": {"source": "Secret", "secretRef": theirs | {"name": "aws", "key": "credentials"}}}
    estate.submit("shop/ProviderConfig", {"name": "borrowed"}, borrowed)
    estate.start()

    own_config = {"kind": "ProviderConfig", "name": "borrowed"}
    estate.create("shop/VPC", "main", REGION, providerConfigRef=own_config).wait_for("Waiting", "shop/aws")
    target = {"name": "details", "namespace": "default"}
    given = estate.create(
        "shop/Parameter", "given", fields | {"valueSecretRef": theirs}, writeConnectionSecretToRef=target
    )
    given.wait_for("Waiting", "shop/value")
    estate.put_secret("value", "shop", text="ours")
    given.settled()
    assert (estate.secret("details", "shop"), estate.secret("details")) == ({"attribute.value": "ours"}, {})
    assert given.wait_for_event("CreatedExternalResource")["metadata"]["namespace"] == "shop"

    made = {"valueSecretRef": {"name": "made", "key": "text"}, "autoGenerateValue": True}
    estate.create("shop/Parameter", "made", fields | made).settled()
    stored = cloud("ssm").get_parameter(Name="made", WithDecryption=True)["Parameter"]["Value"]
    assert stored == estate.secret("made", "shop")["text"] and len(stored) == 27


def test_check_needs_no_cluster(project):
    crd = definition("iam.aws.upbound.io", "Group", "groups", "Cluster", [version("v1beta1", {"path": TEXT}, "arn")])
    project.write("crds/group.yaml", json.dumps(crd))
    group = "---\r\napiVersion: iam.aws.upbound.io/v1beta1\r\nkind: Group\r\nmetadata: {{name: {}}}\r\nspec: {}\r\n"
    good, bad = group.format("good", "{forProvider: {path: /}}"), group.format("bad", "{forProvider: {paht: /}}")
    project.write("groups.yml", f"\ufeff{good}{bad}---\r\n# Nothing.\r\n---\r\nkind: Secret")

    lines = project.run("operator", "check", f"-provider={SOURCE}", "crds", "groups.yml", code=1).stdout.splitlines()
    assert lines == [
        "groups.yml: Group.iam.aws.upbound.io/bad: `spec.forProvider.paht` is not a field of its CRD",
        "1 of 2 objects are understood.",
    ]
