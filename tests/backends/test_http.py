"""The `http` backend before servers that throttle, redirect, compress and lose answers."""

import base64
import gzip
import hashlib
import json
import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from backends.front import Front, Response, server_context
from backends.stores import Store
from mocks.server import listening

ITEM = 'resource "terraform_data" "item" {}'


def basic(login):
    return [f"Basic {base64.b64encode(login.encode()).decode()}"]


def assert_applies(project, front):
    project.configure(ITEM)
    project.apply()
    assert not front.states.lock
    assert [it["name"] for it in json.loads(front.states.state)["resources"]] == ["item"]


@pytest.mark.parametrize(
    ("method", "status", "is_date"),
    [("GET", 503, False), ("LOCK", 429, True), ("POST", 429, False), ("UNLOCK", 429, False)],
)
def test_retry_after_is_kept_to(project, front, method, status, is_date):
    opening = []

    def throttle(request):
        if request.method == method and not opening:
            opening.append(int(time.time()) + 2)
        if opening and time.time() < opening[0]:
            return Response(status, headers={"Retry-After": formatdate(opening[0], usegmt=True) if is_date else "2"})
        return front.forward(request)

    front.answer = throttle
    front.store().having(retry_max=1, retry_wait_max=0).declare(project)
    assert_applies(project, front)


@pytest.mark.parametrize("retries", [0, 2])
def test_write_whose_answer_is_lost_is_not_a_failure(project, front, retries):
    serials = set()

    def take_each_serial_once(request):
        if request.method != "POST":
            return front.forward(request)
        serial = json.loads(request.body)["serial"]
        if serial in serials:
            return Response(422)
        serials.add(serial)
        front.forward(replace(request, body=json.dumps(json.loads(request.body), sort_keys=True).encode()))
        return Response(502)

    front.answer = take_each_serial_once
    front.store().having(retry_max=retries).declare(project)
    assert_applies(project, front)


@pytest.mark.parametrize("status", [202, 301, 302, 303, 422])
def test_write_that_is_not_stored_fails(project, front, status):
    def swallow(request):
        if request.target == "/login":
            return Response(200, b"<html>")
        return Response(status, headers={"Location": "/login"}) if request.method == "POST" else front.forward(request)

    front.answer = swallow
    front.store().declare(project)
    project.configure(ITEM)
    assert project.apply(code=1).errors.names("redirected" if status // 100 == 3 else str(status))


def test_write_may_be_answered_with_see_other(project, front):
    def store_and_refer(request):
        response = front.forward(request)
        return Response(303, headers={"Location": "/state"}) if request.method == "POST" else response

    front.answer = store_and_refer
    front.store().declare(project)
    assert_applies(project, front)
    project.tofu("destroy", "-auto-approve")


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirect_on_the_same_host_keeps_the_method_and_the_login(project, front, status):
    with listening(Front(front.states)) as old:
        old.answer = lambda request: Response(status, headers={"Location": f"http://{front.host}{request.target}"})
        old.store().having(username="me", password="secret").declare(project)
        assert_applies(project, front)
        project.tofu("plan", "-detailed-exitcode")
    assert {request.method for request in front.requests} == {"GET", "LOCK", "POST", "UNLOCK"}
    assert all(request.header("Authorization") == basic("me:secret") for request in front.requests)


@pytest.mark.parametrize(
    ("status", "code", "methods"), [(307, 0, {"GET", "LOCK", "POST", "UNLOCK"}), (302, 1, {"GET"})]
)
def test_redirect_to_another_host_drops_the_login(project, front, status, code, methods):
    with listening(Front(front.states)) as old:
        old.answer = lambda request: Response(status, headers={"Location": f"http://{front.host}{request.target}"})
        old.store(f"http://localhost:{old.server_port}").having(username="me", password="secret").declare(project)
        project.configure(ITEM)
        project.apply(code=code)
    assert {request.method for request in front.requests} == methods
    assert not any(request.header("Authorization") for request in front.requests)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, basic("url:p@ss")),
        ({"username": "me"}, basic("me:")),
        ({"headers": {"authorization": "Bearer token", "Host": "other.invalid"}}, ["Bearer token"]),
    ],
)
def test_requests_are_those_of_tofu(project, front, arguments, expected):
    store = front.store(f"http://url:p%40ss@{front.host}")
    store.having(address=store.arguments["address"] + "?ID=old&team=a", retry_max=-1, **arguments).declare(project)
    assert_applies(project, front)
    project.tofu("destroy", "-auto-approve")
    for request in front.requests:
        assert request.header("Authorization") == expected
        assert request.header("Host") == [front.host]
        if request.body:
            assert ("Content-Md5", base64.b64encode(hashlib.md5(request.body).digest()).decode()) in request.headers
        assert "team=a" in request.target or "LOCK" in request.method
    assert len({frozenset(json.loads(it.body)) for it in front.requests if "LOCK" in it.method}) == 1


def test_moved_permanently_does_not_take_a_lock_or_a_state_out_of_tls(project, front, make_certificate):
    with listening(Front(front.states)) as old:
        old.tls = server_context(make_certificate())
        old.answer = lambda request: Response(301, headers={"Location": f"http://{front.host}{request.target}"})
        old.store(f"https://{old.host}").having(skip_cert_verification=True).declare(project)
        project.configure(ITEM)
        assert project.apply(code=1).errors.names("301")
        assert project.apply("-lock=false", code=1).errors.names("301")
    assert {request.method for request in front.requests} == {"GET"}


def test_compressed_state_is_read(project, front):
    def compress(request):
        response = front.forward(request)
        return Response(response.status, gzip.compress(response.body), {"Content-Encoding": "gzip"})

    front.answer = compress
    front.store().declare(project)
    assert_applies(project, front)
    project.tofu("plan", "-detailed-exitcode")
    project.assert_at_rest()


def test_lock_that_was_never_taken_is_not_lifted(project, front):
    front.store().having(lock_address=None).declare(project)
    assert_applies(project, front)
    project.tofu("destroy", "-auto-approve")
    assert {request.method for request in front.requests} == {"GET", "POST"}
    project.run("force-unlock", "-force", "some-id")
    assert front.requests[-1].method == "UNLOCK"


@pytest.mark.parametrize("path", ["/team/./state", "/team/old/../state"])
def test_dots_in_an_address_are_sent_as_written(project, front, path):
    kept_at = path

    def only_there(request):
        return front.forward(request) if request.target == kept_at else Response(404)

    front.answer = only_there
    Store("http", {"address": f"http://{front.host}{path}"}).declare(project)
    project.configure(ITEM)
    project.tofu("apply", "-auto-approve")
    project.assert_at_rest()

    kept_at = "/team/state"
    assert project.plan(code=1).errors.names("no state at this path", kept_at)


def test_flags_for_a_local_state_only_warn(project, front):
    front.store().declare(project)
    project.configure(ITEM)

    assert project.apply("-state-out=out", "-backup=old").warnings.names("-state-out", "remote")
    assert [it["name"] for it in json.loads(front.states.state)["resources"]] == ["item"]
    assert not [name for name in ("out", "old") if (project.folder / name).exists()]
