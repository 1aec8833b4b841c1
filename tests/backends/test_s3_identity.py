"""Who the `s3` backend acts as, and where. Each case also runs tofu, which must give the same answer."""

import hashlib
import json
import shutil

import pytest

from backends.strict_aws import FAR_OFF, SECRET, Answer, keys_as_json
from support import tools

ROLE = "arn:aws:iam::111122223333:role"
CONFIG, CREDENTIALS = "home/.aws/config", "home/.aws/credentials"
ENVIRONMENT_KEYS = {"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": SECRET}
WEB_IDENTITY = {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": f"{ROLE}/a"}
NO_CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": ""}
INSTANCE = NO_CONTAINER | {"AWS_EC2_METADATA_DISABLED": "false"}
BLOCK_KEYS = {"access_key": "block", "secret_key": SECRET}
BLOCK_WEB_IDENTITY = {"assume_role_with_web_identity": {"role_arn": f"{ROLE}/b", "web_identity_token_file": "token"}}
REFUSED = None


def keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = {SECRET}\n"


def role(name, source):
    return f"role_arn = {ROLE}/{name}\nsource_profile = {source}\n"


@pytest.fixture
def last_call(project, strict_aws):
    """Runs `init` in both engines, and gives for each what `fact` says of its last call. Capitals name variables."""

    def run(files, settings, fact):
        project.environment |= {
            "HOME": str(project.folder / "home"),
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{strict_aws.url}/container",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": strict_aws.url,
            "AWS_ENDPOINT_URL_SSO": strict_aws.url,
        } | {name: value for name, value in settings.items() if name.isupper()}
        arguments = {name: value for name, value in settings.items() if not name.isupper()}
        strict_aws.store.having(**{"access_key": None, "secret_key": None} | arguments).declare(project)
        project.write("token", "web")
        project.write("answer", keys_as_json("process", "SessionToken"))
        (project.folder / "home/.aws").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (project.folder / name).write_bytes(text.encode(errors="surrogateescape"))
        facts = {}
        for name, engine in [("tofu", tools.tofu()), ("settle", tools.settle())]:
            shutil.rmtree(project.folder / ".terraform", ignore_errors=True)
            result = project.finish(project.start("init", engine=engine), code=None)
            assert SECRET not in result.output
            facts[name] = REFUSED if result.code else fact(strict_aws.calls[-1])
        return facts

    return run


@pytest.fixture
def assert_signer(last_call):
    def check(files, settings, expected):
        assert last_call(files, settings, lambda call: call.signer) == {"tofu": expected, "settle": expected}

    return check


PROFILES = f"""
[profile bare]
region = us-east-1
[profile half]
aws_access_key_id = half
[profile process]
credential_process = cat answer
[profile broken]
credential_process = false
[profile keys-and-process]
{keys("keys")}credential_process = cat answer
[profile first]
{role("a", "team")}external_id = known
[profile second]
{role("b", "first")}
[profile itself]
{role("a", "itself")}{keys("own")}
[profile above-itself]
{role("b", "itself")}
[profile role-and-keys]
role_arn = {ROLE}/a
{keys("own")}
[profile role-alone]
role_arn = {ROLE}/a
[profile of-environment]
role_arn = {ROLE}/a
credential_source = Environment
[profile of-container]
role_arn = {ROLE}/a
credential_source = EcsContainer
[profile of-instance]
role_arn = {ROLE}/a
credential_source = Ec2InstanceMetadata
[profile web]
role_arn = {ROLE}/a
web_identity_token_file = token
[profile above-web]
{role("b", "web")}
[profile of-bare]
{role("a", "bare")}
[profile of-typo]
{role("a", "typo")}
[profile circle]
{role("a", "circle")}
[profile no-role]
source_profile = team
[profile rivals]
{role("a", "team")}credential_process = cat answer
[profile mfa]
{role("a", "team")}mfa_serial = phone
"""

CHAIN = {
    "default profile": ({}, "default"),
    "AWS_PROFILE": ({"AWS_PROFILE": "team", "AWS_DEFAULT_PROFILE": "process"}, "team"),
    "AWS_DEFAULT_PROFILE": ({"AWS_DEFAULT_PROFILE": "team"}, "team"),
    "mistyped profile": ({"profile": "typo"}, REFUSED),
    "mistyped AWS_PROFILE": ({"AWS_PROFILE": "typo"}, REFUSED),
    "mistyped AWS_PROFILE with keys": ({"AWS_PROFILE": "typo"} | BLOCK_KEYS, REFUSED),
    "mistyped AWS_DEFAULT_PROFILE": ({"AWS_DEFAULT_PROFILE": "typo"}, "container"),
    "environment over AWS_PROFILE": ({"AWS_PROFILE": "team"} | ENVIRONMENT_KEYS, "environment"),
    "profile over environment": ({"profile": "team", "AWS_PROFILE": "typo"} | ENVIRONMENT_KEYS, "team"),
    "bare profile over environment": ({"profile": "bare"} | ENVIRONMENT_KEYS | WEB_IDENTITY, "container"),
    "block over profile": ({"profile": "team"} | BLOCK_KEYS, "block"),
    "token alone": ({"token": "t"}, REFUSED),
    "older variables": ({"AWS_ACCESS_KEY": "older", "AWS_SECRET_KEY": SECRET}, "older"),
    "half a key in the environment": ({"AWS_ACCESS_KEY_ID": "half"} | WEB_IDENTITY, "web+a"),
    "web identity over AWS_PROFILE": ({"AWS_PROFILE": "team"} | WEB_IDENTITY, "web+a"),
    "web identity of the block": (BLOCK_WEB_IDENTITY | ENVIRONMENT_KEYS | {"profile": "team"}, "web+b"),
    "keys over web identity of the block": (BLOCK_WEB_IDENTITY | BLOCK_KEYS, "block"),
    "role of the block": ({"profile": "first", "assume_role": {"role_arn": f"{ROLE}/b"}}, "team+a+known+b"),
    "instance": ({"profile": "bare"} | INSTANCE, "instance-v2"),
    "instance turned off": ({"profile": "bare", "skip_metadata_api_check": True} | INSTANCE, REFUSED),
    "instance turned on": ({"profile": "bare", "skip_metadata_api_check": False} | NO_CONTAINER, "instance-v2"),
    "role of the environment": ({"profile": "of-environment"} | ENVIRONMENT_KEYS, "environment+a"),
    "role of the instance": ({"profile": "of-instance"} | INSTANCE, "instance-v2+a"),
} | {
    f"profile {name}": ({"profile": name}, expected)
    for name, expected in {
        "process": "process",
        "keys-and-process": "keys",
        "second": "team+a+known+b",
        "itself": "own+a",
        "above-itself": "own+a+b",
        "role-and-keys": "own+a",
        "role-alone": "container+a",
        "of-container": "container+a",
        "above-web": "web+a+b",
        **dict.fromkeys(["half", "broken", "of-bare", "of-typo", "circle", "no-role", "rivals", "mfa"], REFUSED),
    }.items()
}


@pytest.mark.parametrize(("settings", "expected"), CHAIN.values(), ids=CHAIN)
def test_chain(assert_signer, settings, expected):
    credentials = f"[default]\n{keys('default')}[team]\n{keys('team')}"
    assert_signer({CONFIG: PROFILES, CREDENTIALS: credentials}, settings, expected)


def test_container_that_fails_is_not_replaced_by_the_instance(assert_signer, strict_aws):
    strict_aws.overrides["GET /container"] = Answer(403)
    assert_signer({}, {"AWS_EC2_METADATA_DISABLED": "false"}, REFUSED)


def test_container_takes_a_token_and_may_give_lasting_keys(assert_signer, strict_aws):
    lasting = json.dumps({"AccessKeyId": "lasting", "SecretAccessKey": SECRET})
    strict_aws.overrides["GET /container"] = Answer(200, lasting)
    tokens = {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "outranked", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "token"}
    assert_signer({}, tokens, "lasting")
    assert {call.headers["authorization"] for call in strict_aws.calls if call.path == "/container"} == {"web"}


@pytest.mark.parametrize(("is_off", "expected"), [("false", "instance-v1"), ("true", REFUSED)])
def test_instance_that_gives_no_token(assert_signer, strict_aws, is_off, expected):
    strict_aws.overrides["PUT /latest/api/token"] = Answer(403)
    assert_signer({}, INSTANCE | {"AWS_EC2_METADATA_V1_DISABLED": is_off}, expected)


@pytest.mark.parametrize(
    ("cached_as", "portal"),
    [("work", "sso_session = work\n[sso-session work]\n"), ("https://portal.invalid", "")],
    ids=["session", "legacy"],
)
def test_single_sign_on(project, assert_signer, cached_as, portal):
    cache = f"home/.aws/sso/cache/{hashlib.sha1(cached_as.encode()).hexdigest()}.json"
    project.write(cache, json.dumps({"accessToken": "login", "expiresAt": FAR_OFF}))
    account = "sso_account_id = 111122223333\nsso_role_name = admin\n"
    portal += "sso_start_url = https://portal.invalid\nsso_region = us-east-1\n"
    assert_signer({CONFIG: f"[default]\n{account}{portal}"}, {}, "login+admin")


def test_process_may_ask_its_user(project, strict_aws):
    project.write("answer", keys_as_json("process"))
    project.write("config", "[default]\ncredential_process = echo enter the code >&2 && cat answer\n")
    strict_aws.store.having(access_key=None, secret_key=None, shared_config_files=["config"]).declare(project)
    assert project.run("init").stderr.names("enter the code")


SYNTAX = {
    "indented": (f"  [default]\n  aws_access_key_id = a # one\n\taws_secret_access_key = {SECRET}\n", "a"),
    "colons": (f"[default]\naws_access_key_id: a\naws_secret_access_key:{SECRET}", "a"),
    "capitals": (f"[default]\nAWS_Access_Key_ID=a\nAWS_SECRET_ACCESS_KEY={SECRET}", "a"),
    "comments": (f"# one\n[ default ]; two\n ; three\n{keys('a ; four')}#{keys('b')}", "a"),
    "quotes": (f"[default]\naws_access_key_id = 'a' # one\naws_secret_access_key = \"{SECRET}\"\n", "a"),
    "CRLF": (f"[default]\n\n{keys('a')}".replace("\n", "\r\n"), "a"),
    "BOM before a comment": (f"\ufeff# one\n[default]\n{keys('a')}", "a"),
    "BOM before a heading": (f"\ufeff[default]\n{keys('a')}", "container"),
    "junk": (f"region = x\nwhat\n[default]\n[open\n=\n{keys('a')}export \udcff\n[]\n", "a"),
    "sections of one name": (f"[default]\n{keys('a')}[b]\n{keys('b')}[default]\naws_access_key_id = c\n", "c"),
    "nested": (f"[default]\n{keys('a')}s3 =\n  aws_access_key_id = b\n  more\n", "a"),
    "indented after an empty setting": ("[default]\noutput =\n " + keys("a").replace("\n", "\n "), "container"),
    "continued": ("[default]\ncredential_process = true\n  cat answer\n", "process"),
    "empty keys": ("[default]\naws_access_key_id =\naws_secret_access_key =\n", "container"),
    "the word profile": (f"[profile default]\n{keys('a')}", "container"),
}


@pytest.mark.parametrize(("text", "expected"), SYNTAX.values(), ids=SYNTAX)
def test_syntax_of_credentials(assert_signer, text, expected):
    assert_signer({CREDENTIALS: text}, {}, expected)


A, B = f"[default]\n{keys('a')}", f"[default]\n{keys('b')}"
FILES = {
    "credentials over config": ({CONFIG: A, CREDENTIALS: B}, {}, "b"),
    "half a key over a whole": ({CONFIG: A, CREDENTIALS: "[default]\naws_access_key_id = b"}, {}, REFUSED),
    "profile default over default": ({CONFIG: f"[profile \t default]\n{keys('b')}{A}"}, {}, "b"),
    "no word profile in config": ({CONFIG: f"[team]\n{keys('a')}"}, {"profile": "team"}, REFUSED),
    "odd name": ({CONFIG: f"[profile my team (é)]\n{keys('a')}"}, {"profile": "my team (é)"}, "a"),
    "later file": ({"a": A, "b": B}, {"shared_credentials_files": ["b", "a", "absent"]}, "b"),
    "tilde": ({"home/a": A}, {"shared_config_files": ["~/a"]}, "a"),
    "variable in a path": ({"home/a": A}, {"shared_credentials_files": ["$HOME/$${NAME}"], "NAME": "a"}, "a"),
    "tilde in a variable": ({"home/a": A}, {"AWS_SHARED_CREDENTIALS_FILE": "~/a"}, "a"),
    "tilde in AWS_CONFIG_FILE": ({"home/a": A}, {"AWS_CONFIG_FILE": "~/a"}, "container"),
    "AWS_SHARED_CONFIG_FILE": ({"a": A, "b": B}, {"AWS_CONFIG_FILE": "a", "AWS_SHARED_CONFIG_FILE": "b"}, "b"),
    "older argument": ({"a": A, "b": B}, {"shared_credentials_file": "a", "AWS_SHARED_CREDENTIALS_FILE": "b"}, "b"),
    "empty list": ({CREDENTIALS: A}, {"shared_credentials_files": []}, "a"),
}


@pytest.mark.parametrize(("files", "settings", "expected"), FILES.values(), ids=FILES)
def test_choice_of_files(assert_signer, files, settings, expected):
    assert_signer(files, settings, expected)


SERVICES = """
[default]
endpoint_url = http://profile.invalid
services = mine
[profile other]
endpoint_url = http://profile.invalid
services = tables
[profile plain]
[services mine]
dynamodb =
  endpoint_url = http://table.invalid
s3 =
  addressing_style = path
  endpoint_url = http://services.invalid
[services tables]
dynamodb =
  endpoint_url = http://table.invalid
"""
OWN_ENDPOINT = "endpoint_url = http://credentials.invalid\n"
PUBLIC = "s3.us-east-1.amazonaws.com:443"
ENDPOINTS = {
    "services": ({}, "services.invalid"),
    "profile": ({"profile": "other"}, "profile.invalid"),
    "variable": ({"AWS_ENDPOINT_URL": "http://all.invalid"}, "all.invalid"),
    "own variable": ({"AWS_ENDPOINT_URL": "http://all.invalid", "AWS_S3_ENDPOINT": "http://s3.invalid"}, "s3.invalid"),
    "credentials file": ({"profile": "alone"}, "credentials.invalid"),
    "second file": ({"profile": "plain"}, PUBLIC),
    "ignored": ({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "true", "AWS_ENDPOINT_URL": "http://all.invalid"}, PUBLIC),
}
ACCESS_POINT = "arn:aws:s3:us-east-1:111122223333:accesspoint/team"
HOSTS = {
    "virtual": ({}, "states.s3.us-east-1.amazonaws.com"),
    "dots": ({"bucket": "my.states"}, "s3.us-east-1.amazonaws.com"),
    "global": ({"region": "aws-global"}, "states.s3.amazonaws.com"),
    "European Sovereign Cloud": ({"region": "eusc-de-east-1"}, "states.s3.eusc-de-east-1.amazonaws.eu"),
    "China": ({"region": "cn-north-1"}, "states.s3.cn-north-1.amazonaws.com.cn"),
    "isolated": ({"region": "us-isob-east-1"}, "states.s3.us-isob-east-1.sc2s.sgov.gov"),
    "dual stack of the environment": (
        {"use_dualstack_endpoint": False, "AWS_USE_DUALSTACK_ENDPOINT": "true"},
        "states.s3.dualstack.us-east-1.amazonaws.com",
    ),
    "access point": ({"bucket": ACCESS_POINT}, "team-111122223333.s3-accesspoint.us-east-1.amazonaws.com"),
    "directory bucket": (
        {"bucket": "b--use1-az4--x-s3"},
        "b--use1-az4--x-s3.s3express-use1-az4.us-east-1.amazonaws.com",
    ),
}
ENDPOINTS |= {
    name: (it | {"profile": "plain", "use_path_style": False}, f"{host}:443") for name, (it, host) in HOSTS.items()
}


@pytest.mark.parametrize(("settings", "expected"), ENDPOINTS.values(), ids=ENDPOINTS)
def test_endpoint(last_call, strict_aws, settings, expected):
    # The server is the proxy, and so sees every host. It lets nothing through.
    strict_aws.overrides["CONNECT .*"] = Answer(403)
    files = {CONFIG: SERVICES, CREDENTIALS: f"[alone]\n{OWN_ENDPOINT}[plain]\n{OWN_ENDPOINT}"}
    last_call(files, BLOCK_KEYS | {"endpoints": None, "max_retries": 1, "skip_region_validation": True} | settings, str)
    hosts = {("settle" in call.headers.get("user-agent", ""), call.host) for call in strict_aws.calls}
    assert hosts == {(False, expected), (True, expected)}
