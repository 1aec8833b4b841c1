"""How the `s3` backend names, reads and locks its objects, beside tofu, with few rights and on odd servers."""

import json

import pytest

from backends.stores import lock_id
from backends.strict_aws import BUCKET, Answer, refusal, table_refusal
from support import tools

NOTE = 'resource "terraform_data" "note" {}'
LISTING = rf"GET /{BUCKET}/?\?list"
DIGEST = f"{BUCKET}/state-md5"
DENIED = refusal(403, "AccessDenied")


@pytest.fixture
def locking(strict_aws):
    return strict_aws.store.having(use_lockfile=True, dynamodb_table="locks")


@pytest.fixture
def applied(project, locking):
    locking.declare(project)
    project.configure(NOTE)
    project.apply()
    return project


def assert_both_read(project):
    assert project.tofu("state", "list").stdout == project.run("state", "list").stdout == "terraform_data.note\n"


def assert_both_fail(project, *words):
    project.tofu("plan", "-lock=false", code=1)
    assert project.plan("-lock=false", code=1).errors.names(*words)


def written(server):
    return {call.summary for call in server.calls if call.summary.startswith(("PUT", "PutItem"))}


@pytest.mark.parametrize(
    ("key", "prefix", "workspace", "stored"),
    [
        ("./state", None, "default", "./state"),
        ("../a/./..//b/..", None, "default", "../a/./..//b/.."),
        ("a//b", None, "default", "a//b"),
        ("./é &+%2e\\?#/x", None, "default", "./é &+%2e\\?#/x"),
        ("./state", None, "blue", "env:/blue/state"),
        ("a//b/../c", "./x//y", "blue", "x/y/blue/a/c"),
        ("state", "../x", "blue", "../x/blue/state"),
        ("state", "", "blue", "blue/state"),
    ],
)
def test_keys_are_those_of_tofu(project, strict_aws, locking, key, prefix, workspace, stored):
    locking.having(key=key, workspace_key_prefix=prefix).declare(project)
    project.configure(NOTE)
    project.environment["TF_WORKSPACE"] = workspace
    project.tofu("apply", "-auto-approve")
    by_tofu = written(strict_aws)
    strict_aws.calls.clear()
    assert project.run("state", "list").stdout == "terraform_data.note\n"
    project.apply("-replace=terraform_data.note")
    assert written(strict_aws) == by_tofu
    assert (list(strict_aws.objects), list(strict_aws.items)) == ([stored], [f"{BUCKET}/{stored}-md5"])
    assert f"* {workspace}\n" in project.run("workspace", "list").stdout


def test_workspaces_are_listed_over_many_pages(applied, strict_aws):
    strict_aws.objects |= dict.fromkeys(["env:/a/other", "env:/b/state", "env:/c/d/state", "env:/e&f/state"], "")
    assert applied.run("workspace", "list").stdout.split() == ["*", "default", "b", "e&f"]
    assert applied.tofu("workspace", "list").stdout.split() == ["*", "default", "b", "e&f"]


def test_role_that_may_not_list_has_its_state(applied, strict_aws):
    strict_aws.objects["env:/blue/state"] = strict_aws.objects["state"]
    strict_aws.overrides[LISTING] = DENIED
    applied.run("init", "-reconfigure")
    assert_both_read(applied)
    assert applied.run("workspace", "list").stdout.split() == ["*", "default"]
    # The workspace that it cannot see is not replaced by an empty one.
    applied.finish(applied.start("workspace", "new", "blue"), code=None)
    assert len(json.loads(strict_aws.objects["env:/blue/state"])["resources"]) == 1
    assert "no workspace" not in applied.run("init").output
    assert applied.run("workspace", "show").stdout == "blue\n"


def test_other_refusal_of_a_listing_is_an_error(applied, strict_aws):
    strict_aws.overrides[LISTING] = refusal(403, "InvalidAccessKeyId")
    applied.tofu("workspace", "list", code=1)
    assert applied.run("workspace", "list", code=1).errors.names("InvalidAccessKeyId")


@pytest.mark.parametrize(
    ("answer", "named"),
    [(DENIED, "AccessDenied"), (refusal(404, "NoSuchBucket"), "NoSuchBucket"), (Answer(404, "<html/>"), "404")],
    ids=["denied", "no bucket", "not S3"],
)
def test_refusal_is_not_an_empty_state(applied, strict_aws, answer, named):
    strict_aws.items.clear()
    strict_aws.overrides[f"(GET|HEAD) /{BUCKET}.*"] = answer
    assert_both_fail(applied, named)


@pytest.mark.parametrize(
    "answer", [Answer(404), refusal(404, "NoSuchBucket"), DENIED], ids=["bare", "bucket", "denied"]
)
def test_missing_object_in_other_words_is_an_empty_state(project, strict_aws, answer):
    strict_aws.overrides[f"GET /{BUCKET}/state"] = answer
    strict_aws.store.declare(project)
    project.configure(NOTE)
    project.plan(code=2)
    project.tofu("plan", "-detailed-exitcode", code=2)


def test_web_site_is_not_an_empty_bucket(project, strict_aws):
    strict_aws.overrides = {LISTING: Answer(200, "<html>Welcome</html>"), ".*": Answer(404)}
    strict_aws.store.declare(project)
    assert project.run("init", code=1).errors.names("404")


def test_writes_have_the_headers_of_tofu(project, strict_aws, locking):
    """Bucket policies and Object Lock judge a write by them."""
    options = {"encrypt": True, "acl": "private", "state_tags": {"a": "b"}, "lock_tags": {"c": "d"}}
    locking.having(**options).declare(project)
    project.configure(NOTE)
    seen = []
    for engine in [project.tofu, project.run]:
        strict_aws.calls.clear()
        engine("apply", "-auto-approve", "-replace=terraform_data.note")
        puts = [call for call in strict_aws.calls if call.method == "PUT"]
        seen.append(
            {(call.path, name) for call in puts for name in call.headers if name.startswith(("x-", "if-", "content-"))}
        )
    assert seen[0] == seen[1]


def test_empty_object_is_an_empty_state(applied, strict_aws):
    strict_aws.objects["state"] = ""
    strict_aws.items.clear()
    applied.plan(code=2)
    applied.tofu("plan", "-detailed-exitcode", code=2)


def test_role_without_the_digest_reads_and_writes(applied, strict_aws):
    strict_aws.overrides[rf"\w+Item {DIGEST}"] = table_refusal("AccessDeniedException")
    assert_both_read(applied)
    assert applied.apply("-replace=terraform_data.note").is_settled
    applied.tofu("plan", "-detailed-exitcode")


def test_role_without_the_table_cannot_lock(applied, strict_aws):
    strict_aws.overrides[r"\w+Item .*"] = table_refusal("AccessDeniedException")
    assert applied.plan(code=1).errors.names("locks", "AccessDeniedException")
    assert list(strict_aws.objects) == ["state"]


@pytest.mark.parametrize("change", [str.upper, lambda digest: digest[1:]], ids=["capitals", "malformed"])
def test_odd_digest_is_no_mismatch(applied, strict_aws, change):
    digest = strict_aws.items[DIGEST]["Digest"]
    digest["S"] = change(digest["S"])
    assert_both_read(applied)


def test_digest_that_lags_is_awaited(applied, strict_aws):
    strict_aws.next_only[f"GetItem {DIGEST}"] = Answer(200, json.dumps({"Item": {"Digest": {"S": "0" * 32}}}))
    applied.assert_at_rest()
    assert not strict_aws.next_only


def test_digest_of_a_missing_state_is_a_mismatch(applied, strict_aws):
    strict_aws.objects.clear()
    assert applied.plan(code=1).errors.names("digest", "gone", DIGEST)


@pytest.mark.parametrize("kind", ["sha256", "crc32"])
def test_state_that_fails_its_checksum_is_refused(applied, strict_aws, kind):
    wrong = {f"x-amz-checksum-{kind}": "AAAAAA=="}
    strict_aws.overrides[f"GET /{BUCKET}/state"] = Answer(200, strict_aws.objects["state"], wrong)
    assert_both_fail(applied, "checksum")


@pytest.mark.parametrize("key", ["state", './a&b<c>/é\u2028\x7f"\\'])
def test_each_engine_lifts_the_lock_of_the_other(project, strict_aws, locking, key):
    locking.having(key=key).declare(project)
    project.configure(NOTE)
    for holder, lifter in [(tools.settle(), project.tofu), (tools.tofu(), project.run)]:
        strict_aws.overrides = {"DELETE .*": DENIED, "DeleteItem .*": table_refusal("AccessDeniedException")}
        project.finish(project.start("plan", engine=holder), code=None)
        strict_aws.overrides.clear()
        assert json.loads(strict_aws.objects[f"{key}.tflock"])["Path"] == f"{BUCKET}/{key}"
        lifter("force-unlock", "-force", lock_id(project.plan(code=1).errors))
        assert (strict_aws.objects, strict_aws.items) == ({}, {})


@pytest.mark.parametrize("answer", [refusal(409, "ConditionalRequestConflict"), refusal(400, "FileAlreadyExists")])
def test_lock_of_another_is_named_however_the_conflict_is_worded(applied, strict_aws, answer):
    strict_aws.objects["state.tflock"] = json.dumps({"ID": "other", "Who": "ada@desk"})
    strict_aws.overrides["PUT .*"] = answer
    assert applied.plan(code=1).errors.names("ada@desk", "force-unlock other")


def test_throttled_calls_are_repeated(applied, strict_aws):
    strict_aws.next_only = {
        f"GET /{BUCKET}/state": refusal(400, "SlowDown"),
        f"PutItem {BUCKET}/state": table_refusal("LimitExceededException"),
        f"DeleteItem {BUCKET}/state": table_refusal("ThrottlingException"),
    }
    applied.assert_at_rest()
    assert (strict_aws.next_only, list(strict_aws.items)) == ({}, [DIGEST])


def test_no_retries_means_three_attempts(project, strict_aws):
    strict_aws.store.having(max_retries=0).declare(project)
    project.configure(NOTE)
    strict_aws.overrides[LISTING] = refusal(503, "ServiceUnavailable")
    for engine in [project.tofu, project.run]:
        strict_aws.calls.clear()
        engine("workspace", "list", code=1)
        assert len(strict_aws.calls) == 3


@pytest.mark.parametrize("offset", [-3600, 3600])
def test_wrong_clock_is_corrected(applied, strict_aws, offset):
    strict_aws.clock_offset = offset
    applied.assert_at_rest()


def test_temporary_redirect_is_followed(applied, strict_aws):
    strict_aws.objects["moved"] = strict_aws.objects.pop("state")
    strict_aws.overrides[rf"\w+ /{BUCKET}/state"] = Answer(307, headers={"Location": f"/{BUCKET}/moved"})
    applied.run("destroy", "-auto-approve")
    assert json.loads(strict_aws.objects["moved"])["resources"] == []


def test_other_host_gets_no_credentials_from_a_redirect(applied, strict_aws):
    # The server is the proxy too, and answers for that host.
    strict_aws.overrides = {
        f"GET /{BUCKET}/state": Answer(307, headers={"Location": "http://cache.invalid/copy"}),
        "GET /copy": Answer(200, strict_aws.objects["state"]),
    }
    assert_both_read(applied)
    assert {call.signer for call in strict_aws.calls if call.host == "cache.invalid"} == {""}


def test_bucket_in_another_region_is_named(applied, strict_aws):
    strict_aws.overrides[f"(GET|HEAD) /{BUCKET}.*"] = Answer(301, headers={"x-amz-bucket-region": "eu-west-1"})
    assert_both_fail(applied, "eu-west-1")
