"""A call that takes long says what it is waiting on."""

import json
import re

from mocks.faults import Stall, method, refuse
from mocks.server import error
from support.configurations import variables
from support.processes import wait_until


def reminders(running, count):
    """The first kinds, with `N` for indexes, seconds and repeats."""

    def so_far():
        lines = [line for line in running.output.split("\n")[:-1] if ": Still " in line]
        return {re.sub(r"\b\d+(?=s\b|\]| times)", "N", line) for line in lines}

    wait_until(lambda: len(so_far()) >= count, f"there are {count} kinds of reminder")
    return so_far()


def test_apply_names_the_gate_a_retry_and_a_request(project, github, rest):
    github.faults.append(refuse(error(429, "Too Many Requests: retry after 200s")))
    rest.faults.append(Stall())
    project.write("settle.hcl", 'provider "*" { concurrency = 1 }')
    project.configure(f"""
        {variables(3)}
        resource "restapi_object" "item" {{
          count        = 30
          path         = sensitive("/objects/opensesame")
          query_string = "token=hidden"
          data         = "{{}}"
        }}
    """)

    running = project.start("apply", "-auto-approve", "-json-into=messages")
    host = rest.url.removeprefix("http://")
    assert reminders(running, 4) == {
        "github_actions_variable.setting[N]: Still creating... [Ns elapsed] "
        "waiting to retry: attempt 2 in Ns (the API is throttling or unavailable)",
        "github_actions_variable.setting[N] and 1 more: Still queued... [Ns elapsed] "
        "waiting at the gate: the API of github asked for a pause, which ends in Ns",
        "restapi_object.item[N]: Still creating... [Ns elapsed] "
        f"waiting on the provider; last request: POST {host}/… (Ns ago)",
        "restapi_object.item[N] and 28 more: Still queued... [Ns elapsed] "
        "waiting at the gate: `concurrency = 1` for restapi in settle.hcl",
    }

    def causes():
        messages = map(json.loads, (project.folder / "messages").read_text().split("\n")[:-1])
        waits = (it for it in messages if "waiting_on" in it.get("hook", {}))
        return {(it["type"], it["hook"]["waiting_on"]["kind"]): it["hook"]["waiting_on"] for it in waits}

    wait_until(lambda: len(causes()) >= 3, "the messages are written")
    assert set(causes()) == {("apply_progress", "retry"), ("apply_progress", "provider"), ("settle_waiting", "gate")}
    assert causes()["apply_progress", "provider"]["request"]["path"] == "/…"


def test_plan_names_a_providers_own_retries_and_not_the_usual_queue(project, rest, github):
    github.faults.append(Stall(lambda request: "variables" in request.path))
    rest.faults.append(refuse(error(503, "Later"), method("GET")))
    project.configure(f"""
        provider "restapi" {{
          alias     = "patient"
          uri       = "{rest.url}"
          test_path = "/health"
          retries {{
            max_retries = 100
            min_wait    = 1
            max_wait    = 1
          }}
        }}
        resource "restapi_object" "item" {{
          provider = restapi.patient
          path     = "/objects"
          data     = "{{}}"
        }}
        data "github_actions_variables" "all" {{
          count = 30
          name  = "app"
        }}
    """)

    assert reminders(project.start("plan"), 2) == {
        'provider["registry.opentofu.org/mastercard/restapi"].patient: Still configuring... [Ns elapsed] '
        f"waiting on the provider; last request: GET {rest.url.removeprefix('http://')}/health "
        "(status 503, Ns ago, N times so far)",
        "data.github_actions_variables.all[N]: Still reading... [Ns elapsed] waiting on the provider",
    }
