"""An SVG chart of sinew's speed over its best peer's."""

import math
from itertools import groupby
from xml.sax.saxutils import escape

import results
import targets
from results import Row

WIDTH = 760
LEFT, RIGHT, TOP = 200, 690, 76  # of the bars
ROW_HEIGHT, BAR_HEIGHT, GROUP_GAP = 19, 11, 9
MOST_GRID_LINES = 8

# Middle tones on no background, which read on both white and black.
INK, MET, MISSED = "#747e8a", "#3b8eea", "#e0822f"
MARK = 'fill="#fff" stroke="#24292f"'


def has_peer(row: Row) -> bool:
    return row.group not in (results.PRODUCT, results.THREADS) and row.is_fair


def text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    """`y` is the middle of the letters."""
    place = f'x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-weight="{weight}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    """`y` is its middle."""
    place = f'x="{x:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" fill-opacity="{opacity}"/>'


def least_mark(x: float, y: float) -> str:
    return f'<rect x="{round(x) - 1.5}" y="{y - 7.5}" width="3" height="15" {MARK}/>'


def aim_mark(x: float, y: float) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="3.5" {MARK}/>'


def picture(title: str, height: int, shapes: list[str]) -> str:
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">'
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>\n"])


def heading() -> list[str]:
    y = 44
    return [
        text(8, 18, "sinew's speed over the fastest peer's", weight="bold"),
        *(least_mark(14, y), text(24, y, "at least"), aim_mark(104, y), text(114, y, "aim")),
        *(box(LEFT, y, 18, BAR_HEIGHT, MET), text(LEFT + 24, y, "on target")),
        *(box(LEFT + 110, y, 18, BAR_HEIGHT, MISSED), text(LEFT + 134, y, "falls short")),
    ]


def bar(row: Row, y: float, unit: float) -> list[str]:
    """`unit` is the length of a ratio of one."""
    target = targets.target_of(row)
    colour = MET if targets.meets_least(row) else MISSED
    shapes = [
        text(LEFT - 10, y, row.title(), "end"),
        box(LEFT, y, row.ratio() * unit, BAR_HEIGHT, colour),
        least_mark(LEFT + target.least * unit, y),
        text(WIDTH - 8, y, f"{row.ratio():.2f}x", "end", "bold"),
    ]
    return shapes if target.aim_is_share else [*shapes, aim_mark(LEFT + target.aim * unit, y)]


def svg(rows: list[Row]) -> str:
    """The rows are in order, and each has a peer."""
    most = max(max(row.ratio(), targets.target_of(row).aim, 2) for row in rows)
    step = math.ceil(most / MOST_GRID_LINES)
    end = math.ceil(most / step) * step
    unit = (RIGHT - LEFT) / end

    shapes, y = heading(), TOP
    for group, grouped in groupby(rows, lambda row: row.group):
        members = list(grouped)
        shapes.append(text(8, y, group, weight="bold"))
        height = len(members) * ROW_HEIGHT
        middle = y + (ROW_HEIGHT + height) / 2
        shapes += [
            box(LEFT + x * unit, middle, 1, height, INK, 0.3) for x in range(0, end + 1, step)
        ]
        for row in members:
            y += ROW_HEIGHT
            shapes += bar(row, y, unit)
        y += ROW_HEIGHT + GROUP_GAP

    y -= GROUP_GAP
    shapes += [text(LEFT + x * unit, y, f"{x}x", "middle") for x in range(0, end + 1, step)]
    return picture("Speed over the fastest peer", y + 14, shapes)
