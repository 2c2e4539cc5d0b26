"""The demo through a stream, for each seam and delay: a table, and a chart of the largest jumps.

Usage: seams.py TABLETOP CHART.svg

The clock is simulated, so every machine gives the same figures.
"""

import json
import subprocess
import sys
from pathlib import Path

from chart import INK, MET, MISSED, box, picture, text

POLICY = Path(__file__).resolve().parents[1] / "examples/tabletop/policy"
SEAMS = ("cut", "blend", "ensemble", "guided")
DELAYS = (0, 20, 40)
EPISODES = 1000
LEFT, RIGHT, ROW_HEIGHT, BAR_HEIGHT = 130, 700, 19, 11

Result = dict[str, float]


def play(tabletop: str, seam: str, delay: int) -> Result:
    flags = ["--seam", seam, "--delay", str(delay), "--episodes", str(EPISODES), "--threads", "1"]
    result: Result = json.loads(subprocess.check_output([tabletop, str(POLICY), "--json", *flags]))
    return result


def svg(results: dict[tuple[int, str], Result]) -> str:
    title = "The largest jump at a seam, in pixels"
    unit = (RIGHT - LEFT) / max(result["largest_jump"] for result in results.values())
    y = 44
    shapes = [
        text(8, 18, title, weight="bold"),
        *(box(LEFT, y, 18, BAR_HEIGHT, MET), text(LEFT + 24, y, "while the goal stays")),
        *(box(LEFT + 190, y, 18, BAR_HEIGHT, MISSED), text(LEFT + 214, y, "when it changes")),
    ]
    for (delay, seam), result in results.items():
        if seam == SEAMS[0]:
            y += ROW_HEIGHT + 9
            shapes.append(text(8, y, f"Delay of {delay}% of a chunk", weight="bold"))
        y += ROW_HEIGHT
        largest = result["largest_jump"]
        shapes += [
            text(LEFT - 10, y, seam, "end"),
            box(LEFT, y, largest * unit, BAR_HEIGHT, MISSED),
            box(LEFT, y, result["largest_steady_jump"] * unit, BAR_HEIGHT, MET),
            box(LEFT, y, 1, ROW_HEIGHT, INK),
            text(LEFT + largest * unit + 8, y, f"{largest:.1f}"),
        ]
    return picture(title, y + 14, shapes)


def main() -> None:
    tabletop, chart = sys.argv[1:]
    results = {(delay, seam): play(tabletop, seam, delay) for delay in DELAYS for seam in SEAMS}
    Path(chart).write_text(svg(results))

    print("| Delay | Seam | Successes | Held ticks | Largest jump | While the goal stays | Mean |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    for (delay, seam), result in results.items():
        print(
            f"| {delay}% | {seam} | {result['successes']} | {result['holding_ticks']} "
            f"| {result['largest_jump']:.1f} | {result['largest_steady_jump']:.1f} "
            f"| {result['mean_steady_jump']:.2f} |"
        )


if __name__ == "__main__":
    main()
