"""The benchmark's tables and chart, from given results."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from benchmarks.speed import report, tables
from benchmarks.speed.chart import draw
from benchmarks.speed.results import BenchmarkError, Cost, Results, Row, Step, Work

FIELDS = ("work", "step", "engine", "wall", "engine_cpu", "provider_cpu", "engine_mb", "total_mb")
ROWS = [
    ("wide:10000", "plan", "settle", 4.5, 1.0, 0.0, 50),
    ("wide:1000", "plan", "settle", 0.5, 0.1, 0.4, 25),
    ("wide:1000", "plan", "tofu", 3.0, 2.0, 0.9, 100),
    ("wide:1000", "plan", "terraform", 4.0, 2.5, 1.0, 120),
    ("wide:1000", "apply", "settle", 2.0, 0.3, 1.0, 30, 200),
    ("wide:1000", "apply", "tofu", 8.0, 5.0, 2.0, 150, 400),
    ("wide:1000", "apply", "terraform", 6.0, 4.0, 2.0, 140),
    ("wide:1000", "plan after init", "settle", 1.0, 0.3, 0.6, 30),
    ("wide:1000", "cold plan", "settle", 1.5, 0.5, 0.9, 40),
    ("tests:20", "test", "settle", 2.0, 0.5, 1.0, 40),
    ("tests:20", "cold test", "settle", 4.0, 1.0, 2.0, 60),
    ("tests:20", "test", "tofu", 100.0, 60.0, 50.0, 300),
    ("tests:20", "test", "terraform", 80.0, 50.0, 40.0, 320),
    ("chain:9", "plan", "settle", 1.0, 0.1, 0.1, 10),
    ("chain:9", "plan", "tofu", 90.0, 90.0, 0.1, 10),
    ("tests:40", "test", "settle", 3.0, 0.9, 1.5, 40),
]


@pytest.fixture
def results(tmp_path):
    machine = {"processor": "Abacus", "cores": 2, "memory_gb": 8, "file_system": "ext4"}
    rows = [dict(zip(FIELDS, row, strict=False), version="1.0") for row in ROWS]
    (tmp_path / "results.json").write_text(json.dumps({"machine": machine, "tools": {"moto": "5"}, "rows": rows}))
    return Results.load(tmp_path / "results.json")


@pytest.fixture
def page(tmp_path, results):
    blocks = [f"<!-- benchmark:{name} -->\nstale\n<!-- /benchmark:{name} -->\n" for name in tables.blocks(results)]
    (tmp_path / "performance.md").write_text("Prose.\n".join(["", *blocks, ""]))
    return tmp_path / "performance.md"


def test_tables_replace_only_what_is_between_the_markers(results, page):
    prose = page.read_text().count("Prose.")
    report.write(results, page.parent)

    text = page.read_text().replace("\N{MULTIPLICATION SIGN}", "x")
    assert {
        "| `wide:1000` | No-change plan | 0.50 s | 3.00 s | 4.00 s | 6.0x |",  # tofu is the faster.
        "| `wide:1000` | Apply | 2.00 s | 8.00 s | 6.00 s | 3.0x |",  # terraform is.
        "| `wide:10000` | No-change plan | 4.50 s | n/a | n/a | n/a |",
        "| `wide:1000` | No-change plan | 0.50 s | 1.00 s | 1.50 s | 6.0x | 3.0x | 2.0x |",
        "| `wide:1000` | No-change plan | 0.10 s | 0.40 s | 25% | 2.00 s | 0.90 s |",
        "| `wide:1000` | Apply | 200 MB | 30 MB | 400 MB | 150 MB | n/a | 140 MB | 50% | 20% |",
        "| `tests:20` | `test` | n/a | 40 MB | n/a | 300 MB | n/a | 320 MB | n/a | 13% |",
        "| `wide:1000` to `wide:10000` | No-change plan | 10.0x | 9.0x | n/a | n/a |",
    } <= set(text.splitlines())
    assert "Abacus, 2 cores" in text
    assert "stale" not in text
    assert text.count("Prose.") == prose
    assert report.files(results, page.parent)[page] == page.read_text()


def test_bars_are_as_long_as_the_speed_ups(results, page):
    report.write(results, page.parent)

    chart = ElementTree.parse(page.parent / "speed.svg")
    plan, apply = (float(bar.get("width")) for bar in chart.iterfind("{*}rect"))
    labels = " ".join(text.text for text in chart.iterfind("{*}text")).replace("\N{MULTIPLICATION SIGN}", "x")
    assert plan == 2 * apply
    assert "wide:1000 6.0x 3.0x" in labels
    assert "wide:10000" not in labels
    assert "chain" not in labels


def test_module_tests_have_a_table_of_their_own(results):
    rows = tables.blocks(results)["tests"].replace("\N{MULTIPLICATION SIGN}", "x").splitlines()

    assert (
        rows[0] == "| Work | Step | settle, warm | settle, cold | tofu | terraform | Speed-up, warm | Speed-up, cold |"
    )
    assert rows[2:] == [
        "| `tests:20` | `test` | 2.00 s | 4.00 s | 100.00 s | 80.00 s | 40.0x | 20.0x |",
        "| `tests:40` | `test` | 3.00 s | n/a | n/a | n/a | n/a | n/a |",
    ]


def test_module_tests_change_no_other_table_of_times_and_not_the_chart(results):
    others = replace(results, rows={key: row for key, row in results.rows.items() if key[0].name != "tests"})

    without = tables.blocks(others)
    assert {name for name, block in tables.blocks(results).items() if block != without[name]} == {"tests", "memory"}
    assert without["tests"] == "Not measured."
    assert draw(others) == draw(results)


def test_floor_is_shown_where_the_providers_fill_most_of_the_cores(results):
    results.rows[Work("wide", 1000), Step.PLAN, "settle"] = Row("1.0", Cost(0.5, 0.1, 0.6, 25))

    rows = tables.blocks(results)["floor"].replace("\N{MULTIPLICATION SIGN}", "x").splitlines()
    assert rows[2:] == ["| `wide:1000` | No-change plan | 0.50 s | 0.30 s | 60% | 6.0x | 10.0x |"]


def test_missing_marker_is_named(results, page):
    page.write_text(page.read_text().replace("<!-- /benchmark:cpu -->", ""))

    with pytest.raises(BenchmarkError, match="/benchmark:cpu"):
        report.write(results, page.parent)


def test_later_row_replaces_only_its_own(results, tmp_path):
    work = Work("wide", 1000)
    results.rows[work, Step.PLAN, "settle"] = Row("1.1", Cost(0.25, 0.1, 0.2, 20))
    results.save(tmp_path / "results.json")

    saved = Results.load(tmp_path / "results.json")
    assert len(saved.rows) == len(ROWS)
    assert (saved.speed_up(work, Step.PLAN), saved.speed_up(work, Step.APPLY)) == (12, 3)
    assert saved.versions("settle") == ["1.0", "1.1"]
