"""What `settle operator crds` and `manifests` print, as an API server takes it."""

import json

import pytest

from support import tools
from support.cluster import ApiError

GITHUB = ["-provider=integrations/github", "-type=github_repository_file"]
ANNOTATION_BYTES = 256 * 1024


def offer(provider, *types):
    return [f"-provider={provider}", *(f"-type={name}" for name in types)]


def printed(project, *arguments):
    """Unlike `Project.run`, it keeps megabytes of YAML out of the test's log."""
    result = project.start("operator", *arguments).finish()
    assert result.code == 0, result.stderr
    return result.stdout


def tried(cluster, text):
    """The objects as the server would store them, each with the copy that `kubectl apply` adds."""
    options = ["--dry-run=server", "--validate=strict", "--output=json", "--filename=-"]
    return json.loads(cluster.kubectl("apply", *options, given=text))["items"]


def test_largest_and_oddest_schemas_are_accepted(project, cluster):
    types = ["aws_wafv2_web_acl", "aws_quicksight_dashboard", "aws_mq_broker", "aws_vpc"]
    definitions = tried(cluster, printed(project, "crds", *offer("hashicorp/aws", *types)))

    assert [it["metadata"]["name"] for it in definitions] == [
        "providerconfigs.aws.upbound.io",
        "brokers.mq.aws.upbound.io",
        "dashboards.quicksight.aws.upbound.io",
        "vpcs.ec2.aws.upbound.io",
        "webacls.wafv2.aws.upbound.io",
    ]
    copies = [text for it in definitions for text in it["metadata"]["annotations"].values()]
    assert len(copies) == len(definitions)
    assert max(map(len, copies)) < ANNOTATION_BYTES
    assert ["preserve-unknown-fields" in text for text in copies] == [False, False, True, False, True]
    assert "passwordSecretRef" in copies[1]


def test_objects_get_defaults_and_are_checked_in_both_versions(open_estate, cluster):
    estate = open_estate("integrations/github", "github_repository_webhook")
    hook = estate.submit("RepositoryWebhook", {"name": "hook"}, {})
    assert hook.read()["spec"] == {
        "deletionPolicy": "Delete",
        "forProvider": {},
        "managementPolicies": ["*"],
        "providerConfigRef": {"name": "default"},
    }
    assert cluster.request("GET", hook.path.replace("v1alpha1", "v1beta1"))["spec"] == hook.read()["spec"]
    columns = cluster.kubectl("get", "repositorywebhooks").splitlines()[0].split()
    assert columns == ["NAME", "SYNCED", "READY", "EXTERNAL-NAME", "AGE"]

    mistakes = {
        "configuration[0].secret": {"forProvider": {"configuration": [{"secret": "in the clear"}]}},
        "secretSecretRef.key": {
            "forProvider": {"configuration": [{"secretSecretRef": {"name": "a", "namespace": "b"}}]}
        },
        "forProvider.etag": {"forProvider": {"etag": "the provider's"}},
        "forProvider.active": {"forProvider": {"active": "yes"}},
        "managementPolicies": {"managementPolicies": ["Destroy"]},
    }
    for field, spec in mistakes.items():
        with pytest.raises(ApiError) as refusal:
            estate.submit("RepositoryWebhook", {"name": "wrong"}, spec)
        assert field in str(refusal.value)
    with pytest.raises(ApiError, match="secretRef"):
        estate.submit("ProviderConfig", {"name": "wrong"}, {"credentials": {"source": "Secret"}})


def test_shipped_manifests_are_those_that_are_printed(project):
    header, _, shipped = (tools.ROOT / "deploy" / "github.yaml").read_text().partition("---\n")
    assert f"settle operator manifests {' '.join(GITHUB)}" in header
    assert f"---\n{shipped}" == printed(project, "manifests", *GITHUB)


def test_manifests_of_a_shard_with_settings_and_few_secrets(project, cluster):
    project.write("settle.hcl", 'kind "github_repository_file" {\n  kind = "Document"\n}\n')
    labels = {"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}
    for name in ("narrow", "team"):
        cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
    flags = ["-namespace=narrow", "-secret-namespace=team", "-selector=zone=east", "-image=example/settle:1"]
    text = printed(project, "manifests", *GITHUB, *flags)
    applied = cluster.kubectl("apply", "--server-side", "--warnings-as-errors", "-ojson", "--filename=-", given=text)
    objects = {it["kind"]: it for it in json.loads(applied)["items"]}

    assert objects["ConfigMap"]["data"] == {"settle.hcl": (project.folder / "settle.hcl").read_text()}
    (container,) = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["image"] == "example/settle:1"
    assert {"-provider=integrations/github@5.45.0", "-selector=zone=east"} <= set(container["args"])
    assert project.run(*container["args"], "-help").output.names("-leader-election")

    def may(verb, resource, namespace="", group=""):
        attributes = {"verb": verb, "resource": resource, "namespace": namespace, "group": group}
        spec = {"user": "system:serviceaccount:narrow:settle-github", "resourceAttributes": attributes}
        review = cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]

    assert may("patch", "documents", group="repo.github.upbound.io")
    assert not may("delete", "documents", group="repo.github.upbound.io")
    assert [may("get", "secrets", name) for name in ("narrow", "team", "default")] == [True, True, False]
    assert [may("delete", "secrets", name) for name in ("narrow", "team")] == [True, False]
    assert not may("list", "secrets", "narrow")


def test_crds_need_a_type(project):
    assert project.run("operator", "crds", "-provider=hashicorp/random", code=1).stderr.names("-type")


def test_configuration_in_the_folder_is_left_alone(project):
    project.require("hashicorp/null")
    project.run("init")
    lock_file = project.folder / ".terraform.lock.hcl"
    before = lock_file.read_text()

    assert "kind: Pet\n" in printed(project, "crds", *offer("hashicorp/random", "random_pet"))
    assert lock_file.read_text() == before


@pytest.mark.parametrize(
    ("flags", "naming"),
    [
        (offer("hashicorp/random", "random_pett"), ["random_pett", "random_pet"]),
        (offer("hashicorp/random@0.0.1", "random_pet"), ["0.0.1", "-provider"]),
        (offer("hashicorp/random@newest", "random_pet"), ["newest"]),
        ([*offer("hashicorp/random", "random_pet"), "-interval=0s"], ["0s"]),
        ([*offer("hashicorp/random", "random_pet"), "-namespace=a/b"], ["a/b"]),
    ],
)
def test_mistake_is_named_and_nothing_is_printed(project, flags, naming):
    result = project.run("operator", "manifests", *flags, code=1)
    assert result.stderr.names(*naming)
    assert not result.stdout
