"""Fields, versions, references and namespaces."""

import json

from support.crossplane import SOURCE, TEXT, definition, version
from support.crossplane_objects import READING, REGION, TRUST
from support.managed import EXTERNAL_NAME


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
