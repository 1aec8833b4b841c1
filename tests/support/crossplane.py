"""CRDs in the style of Crossplane's AWS provider, for a few kinds. They are written from its conventions."""

import json
from collections.abc import Iterator
from typing import Any

from .cluster import Cluster
from .estate import Installation, apply_printed, grant
from .project import Project

Schema = dict[str, Any]
SOURCE, TENANT = "hashicorp/aws", "shop"
TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
BOOL: Schema = {"type": "boolean"}
TAGS: Schema = {"type": "object", "additionalProperties": TEXT}
ANYTHING: Schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def block(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields}


def blocks(**fields: Schema) -> Schema:
    return {"type": "array", "items": block(**fields)}


def pointer(field: str, kind: str, group: str) -> dict[str, Schema]:
    policy, purpose = block(resolution=TEXT, resolve=TEXT), f"a {kind} in {group} to populate {field}."
    selector = block(matchLabels=TAGS, matchControllerRef=BOOL, namespace=TEXT, policy=policy)
    return {
        field: TEXT,
        f"{field}Ref": block(name=TEXT, namespace=TEXT, policy=policy) | {"description": f"Reference to {purpose}"},
        f"{field}Selector": selector | {"description": f"Selector for {purpose}"},
    }


def texts(names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), TEXT)


def version(name: str, given: dict[str, Schema], shown: str) -> Schema:
    """`shown` names what only the status has."""
    public = {key: it for key, it in given.items() if not key.endswith(("Ref", "Selector"))}
    spec = block(
        forProvider=block(**given),
        initProvider=block(**given),
        deletionPolicy=TEXT,
        managementPolicies={"type": "array", "items": TEXT},
        providerConfigRef=ANYTHING,
        publishConnectionDetailsTo=ANYTHING,
        writeConnectionSecretToRef=ANYTHING,
    )
    conditions = {"type": "array", "items": ANYTHING}
    status = block(atProvider=block(**public | texts(f"id {shown}")), conditions=conditions, observedGeneration=NUMBER)
    schema = {"openAPIV3Schema": block(spec=spec, status=status)}
    return {"name": name, "served": True, "storage": False, "schema": schema, "subresources": {"status": {}}}


def versions() -> dict[tuple[str, str, str], list[Schema]]:
    """By group, kind and plural. The last is stored."""
    place, scanning = texts("region") | {"tags": TAGS}, {"scanOnPush": BOOL}
    vpc = place | texts("cidrBlock instanceTenancy newerField") | {"enableDnsSupport": BOOL}
    subnet = place | texts("cidrBlock availabilityZone") | pointer("vpcId", "VPC", "ec2")
    role = texts("assumeRolePolicy description path permissionsBoundary") | {"maxSessionDuration": NUMBER, "tags": TAGS}
    attachment = pointer("role", "Role", "iam") | pointer("policyArn", "Policy", "iam")
    parameter = place | texts("type description tier keyId") | {"valueSecretRef": ANYTHING, "autoGenerateValue": BOOL}
    secret = place | texts("name") | {"recoveryWindowInDays": NUMBER}
    database = place | texts("engine masterUsername finalSnapshotIdentifier") | {"skipFinalSnapshot": BOOL}
    rule = texts("region networkAclId protocol ruleAction cidrBlock") | {"ruleNumber": NUMBER, "egress": BOOL}
    repository = place | texts("imageTagMutability")
    return {
        ("ec2", "VPC", "vpcs"): [version("v1beta1", vpc, "arn ownerId mainRouteTableId defaultRouteTableId")],
        ("ec2", "Subnet", "subnets"): [version("v1beta1", subnet, "arn ownerId availabilityZoneId")],
        ("iam", "Role", "roles"): [version("v1beta1", role, "arn")],
        ("iam", "Policy", "policies"): [version("v1beta1", texts("policy path description"), "arn")],
        ("iam", "RolePolicyAttachment", "rolepolicyattachments"): [version("v1beta1", attachment, "")],
        ("iam", "AccessKey", "accesskeys"): [version("v1beta1", texts("user status pgpKey"), "createDate")],
        ("ssm", "Parameter", "parameters"): [version("v1beta1", parameter, "arn")],
        ("ecr", "Repository", "repositories"): [
            version("v1beta1", repository | {"imageScanningConfiguration": blocks(**scanning)}, "arn"),
            version("v1beta2", repository | {"imageScanningConfiguration": block(**scanning)}, "arn"),
        ],
        ("secretsmanager", "Secret", "secrets"): [version("v1beta1", secret, "arn")],
        ("kms", "Key", "keys"): [version("v1beta1", place | texts("description"), "arn keyId")],
        ("kms", "Alias", "aliases"): [
            version("v1beta1", texts("region") | pointer("targetKeyId", "Key", "kms"), "arn")
        ],
        ("rds", "Cluster", "clusters"): [version("v1beta1", database, "arn")],
        ("ec2", "NetworkACLRule", "networkaclrules"): [version("v1beta1", rule, "")],
        ("cloudwatchlogs", "ResourcePolicy", "resourcepolicies"): [
            version("v1beta1", texts("region policyDocument"), "")
        ],
        ("cloudwatchlogs", "Stream", "streams"): [version("v1beta1", texts("region name logGroupName"), "arn")],
        ("mq", "User", "users"): [version("v1beta1", texts("region brokerId"), "")],
    }


def definition(group: str, kind: str, plural: str, scope: str, served: list[Schema]) -> Schema:
    served = [*served[:-1], served[-1] | {"storage": True}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": served},
    }


def definitions() -> Iterator[Schema]:
    config = [{"name": "v1beta1", "served": True, "schema": {"openAPIV3Schema": block(spec=ANYTHING)}}]
    yield definition("aws.m.upbound.io", "ProviderConfig", "providerconfigs", "Namespaced", config)
    yield definition("aws.m.upbound.io", "ClusterProviderConfig", "clusterproviderconfigs", "Cluster", config)
    for (group, kind, plural), served in versions().items():
        yield definition(f"{group}.aws.upbound.io", kind, plural, "Cluster", served)
        yield definition(f"{group}.aws.m.upbound.io", kind, plural, "Namespaced", served[-1:])


def install(project: Project, cluster: Cluster) -> Installation:
    """For an operator without `-type`. A namespaced kind is known by the tenant's namespace, as in `shop/VPC`."""
    flags = [f"-provider={SOURCE}"]
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": TENANT}}
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": [namespace, *definitions()]})
    cluster.kubectl("apply", "--server-side", "--validate=false", "--filename=-", given=listed)
    own = apply_printed(project, cluster, "crds", [*flags, "-type=aws_sns_topic"])
    api_versions, collections = {}, {}
    for spec in (it["spec"] for it in (*own, *definitions())):
        is_namespaced, names = spec["scope"] == "Namespaced", spec["names"]
        key = f"{TENANT}/" * is_namespaced + names["kind"]
        api_versions[key] = f"{spec['group']}/{next(it['name'] for it in spec['versions'] if it['storage'])}"
        collections[key] = f"/apis/{api_versions[key]}/" + f"namespaces/{TENANT}/" * is_namespaced + names["plural"]
    return grant(project, cluster, Installation((), flags, api_versions, collections, "", ""))
