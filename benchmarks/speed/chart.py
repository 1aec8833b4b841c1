"""The speed-ups as an SVG bar chart."""

from collections.abc import Iterator
from html import escape

from .results import RIVALS, Results, Step, Work
from .tables import MAIN_STEPS, TITLES, times

# The background is the page's, so each colour has a contrast of at least 3.3 with white and with GitHub's dark one.
INK = "#727c87"
COLOURS = {Step.PLAN: "#2f81f7", Step.APPLY: "#db6d28"}
FONT = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"

WIDTH = 720
LEFT = 130  # Where the bars begin.
TOP = 66
LONGEST_BAR = 525
BAR_HEIGHT = 16
BAR_PITCH = 18
PAIR_PITCH = 50
# It is there for its memory, and its speed-up would set the scale for every other bar.
UNCHARTED = "chain"


def draw(results: Results) -> str:
    bars = {
        work: pair
        for work in results.works()
        if work.name != UNCHARTED
        and (pair := {step: value for step in MAIN_STEPS if (value := results.speed_up(work, step))})
    }
    unit = LONGEST_BAR / max([1.0, *(value for pair in bars.values() for value in pair.values())])
    bottom = TOP + PAIR_PITCH * len(bars)
    height = bottom + 22
    title = f"settle's speed-up over {baseline(results)}"
    shapes = [f"<title>{escape(title, quote=False)}</title>", text(LEFT, 20, title, 'font-size="16" font-weight="600"')]
    shapes += legend()
    for index, (work, pair) in enumerate(bars.items()):
        shapes += paired_bars(work, pair, TOP + PAIR_PITCH * index, unit)
    shapes += [
        f'<path d="M{LEFT + unit:.1f} {TOP - 6}V{bottom - 2}" stroke="{INK}" stroke-dasharray="3 3"/>',
        text(LEFT + unit, bottom + 14, f"{times(1)} is the same speed", 'text-anchor="middle" font-size="12"'),
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="{FONT}" font-size="14" fill="{INK}">'
    )
    return "\n".join([opening, *(f"  {shape}" for shape in shapes), "</svg>\n"])


def baseline(results: Results) -> str:
    rivals = [rival for rival in RIVALS if results.versions(rival)] or RIVALS
    return rivals[0] if len(rivals) == 1 else f"the faster of {' and '.join(rivals)}"


def legend() -> Iterator[str]:
    for index, step in enumerate(MAIN_STEPS):
        x = LEFT + 150 * index
        yield f'<circle cx="{x + 6}" cy="40" r="6" fill="{COLOURS[step]}"/>'
        yield text(x + 18, 45, TITLES[step])


def paired_bars(work: Work, pair: dict[Step, float], top: int, unit: float) -> Iterator[str]:
    yield text(LEFT - 10, top + BAR_PITCH + 4, str(work), 'text-anchor="end" font-weight="600"')
    first = top + BAR_PITCH * (len(MAIN_STEPS) - len(pair)) // 2
    for index, (step, value) in enumerate(pair.items()):
        y = first + BAR_PITCH * index
        fill = f'fill="{COLOURS[step]}"'
        yield f'<rect x="{LEFT}" y="{y}" width="{value * unit:.1f}" height="{BAR_HEIGHT}" rx="2" {fill}/>'
        # A short bar's label would cross the line of equal speed.
        yield text(LEFT + max(value, 1) * unit + 6, y + 13, times(value), f'font-weight="600" {fill}')


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    opening = f'text x="{x:.1f}" y="{y}" {attributes}'.rstrip()
    return f"<{opening}>{escape(content, quote=False)}</text>"
