"""Start-up, rest, and what the operator says of itself."""

import json

from support.github_kinds import FILE, VARIABLE, deploy_key, variable
from support.managed import PAUSED


def test_nothing_is_written_at_rest_or_by_a_restart(estate, github):
    operator = estate.start()
    details = {"name": "key", "namespace": "default"}
    everything = [
        variable(estate, "size"),
        deploy_key(estate, "ci", writeConnectionSecretToRef=details),
        estate.create(FILE, "version", {"repository": "app", "file": "VERSION", "content": "1.0"}),
    ]
    for managed in everything:
        managed.settled()
    operator.wait_for_passes(9)
    writes, reads, plugins = operator.writes(), len(github.log), operator.process.children()

    operator.wait_for_passes(15)
    assert operator.writes() == writes
    assert len(github.log) > reads
    assert operator.process.children() == plugins
    assert not [call for call in operator.calls() if call.resource == "secrets" and call.verb in ("list", "watch")]

    operator.stop()
    successor = estate.start()
    successor.wait_for_passes(9)
    # The one write is the dry run that checks its rights.
    assert [(call.verb, call.resource) for call in successor.writes()] == [("create", "secrets")]
    assert len(github.writes()) == len(everything)


def test_metrics_and_log_tell_what_was_done(estate):
    operator = estate.start()
    size = variable(estate, "size").settled()
    variable(estate, "idle", annotations={PAUSED: "true"}).wait_for("ReconcilePaused")
    size.edit(value="two")
    size.settled()
    operator.wait_for_passes(kind=VARIABLE, reason="ReconcileSuccess")

    assert operator.page("/healthz") == operator.page("/readyz") == "ok\n"
    assert operator.metric("leader") == 1
    for action in ("create", "update"):
        assert operator.metric("writes_total", kind=VARIABLE, action=action, outcome="success") == 1
    for reason in ("ReconcileSuccess", "ReconcilePaused"):
        assert operator.metric("objects", kind=VARIABLE, reason=reason) == 1

    size.delete()
    size.wait_until(lambda: operator.metric("objects") == 1, "is no longer counted")
    lines = [json.loads(line) for line in operator.stop().stderr.splitlines()]
    assert all({"timestamp", "level", "message"} <= line.keys() for line in lines)
    assert any("size" in json.dumps(line) and "created" in line["message"].lower() for line in lines)


def test_missing_crd_stops_the_start(estate):
    result = estate.start("-type=github_team").finish(code=1)
    assert result.output.names("teams")


def test_account_that_may_not_read_crds_serves_the_chosen_types(estate, github):
    path = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{estate.installation.account}"
    rules = estate.cluster.request("GET", path)["rules"]
    estate.cluster.request(
        "PATCH", path, {"rules": [it for it in rules if "apiextensions.k8s.io" not in it["apiGroups"]]}
    )
    estate.expected_refusals = {("list", "customresourcedefinitions")}
    try:
        operator = estate.start()
        variable(estate, "size").settled()
    finally:
        estate.cluster.request("PATCH", path, {"rules": rules})
    assert operator.process.output.count("may not read CRDs") == 1
    assert github.variables.values() == {"SIZE": "one"}


def test_proxy_for_the_provider_leaves_the_api_server_alone(random_estate, project):
    project.environment |= {"HTTPS_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1"}
    random_estate.start()
    assert random_estate.create("Pet", "rex", {}).settled().status["atProvider"]["id"]


def test_namespace_without_rights_stops_the_start(estate, github):
    estate.expected_refusals = {("create", "secrets"), ("get", "leases")}
    variable(estate, "size")

    assert estate.start("-namespace=nowhere").finish(code=1).output.names("nowhere")
    assert not github.writes()


def test_bad_selector_stops_the_start(estate):
    assert estate.start("-selector=zone in east").finish(code=1).output.names("selector")
