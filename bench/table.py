"""Results as Markdown."""

from collections import defaultdict
from itertools import groupby

import targets
from results import GROUPS, MEMORY, PRODUCT, Conditions, Row

COLUMNS = ("sinew", "Against", "Ratio", "At least", "Aim", "Of the ceiling", "Load", "Peak MB")
MARKS = {True: " ✓", False: " ✗", None: ""}


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}"


def ratio_text(row: Row, ratio: float, digits: str) -> str:
    return f"{ratio:.0%}" if row.group == PRODUCT else f"{ratio:{digits}}x"


def ceiling_text(row: Row) -> str:
    if not row.ceiling:
        return ""
    unit = "GB/s" if row.ceiling == MEMORY else f"GOP/s of {row.ceiling}"
    return f"{figure(row.achieved)} {unit}: {row.share():.0%}"


def cells_of(row: Row) -> list[str]:
    target = targets.target_of(row)
    aim = f"{target.aim:.0%}" if target.aim_is_share else ratio_text(row, target.aim, "g")
    memory = f"{row.memory_mb:,.0f} / {targets.most_memory_mb(row):,.0f}" if row.memory_mb else ""
    return [
        row.title(),
        figure(row.ours) + (f" (p99 {figure(row.p99_ms)})" if row.p99_ms else ""),
        f"{row.rival} {figure(row.theirs)}",
        f"**{ratio_text(row, row.ratio(), '.2f')}**",
        ratio_text(row, target.least, "g") + MARKS[targets.meets_least(row)],
        aim + MARKS[targets.meets_aim(row)],
        ceiling_text(row),
        f"{row.load_ms / 1000:.2f} s" if row.load_ms else "",
        memory + MARKS[targets.meets_memory(row)],
    ]


def line_of(cells: list[str]) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)


def table_lines(rows: list[Row]) -> list[str]:
    lines = [line_of(["Work", *COLUMNS]), "|---|" + "--:|" * len(COLUMNS)]
    for group, members in groupby(rows, lambda row: row.group):
        lines.append(line_of([f"**{group}**, {GROUPS[group]}", *[""] * len(COLUMNS)]))
        lines += [line_of(cells_of(row)) for row in members]
    return lines


def spread(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(figure(value) for value in (min(values), max(values))))


def machine_text(every: list[Conditions]) -> str:
    first = every[0]
    threads = "1 thread" if first.threads == 1 else f"{first.threads} threads"
    counts = " or ".join(map(str, sorted({each.runs for each in every})))
    runs = "1 run" if counts == "1" else f"{counts} runs"
    text = f"{first.processor}, `{first.isa}` kernels, {threads}, the best of {runs}."

    best = {name: max(each.ceilings[name] for each in every) for name in first.ceilings}
    text += f"\nThe threads reach {figure(best.pop(MEMORY))} GB/s from memory, and in registers "
    text += ", ".join(f"{figure(rate)} GOP/s in {name}" for name, rate in best.items())
    rates = [rate for each in every for rate in each.register_rates]
    return f"{text}.\nBefore, between and after the runs, the i16 rate was {spread(rates)}."


def markdown(rows: list[Row]) -> str:
    """The rows are in order, and from one machine."""
    notes = "\n".join(f"- {note}" for note in dict.fromkeys(n for row in rows for n in row.notes))
    machine = machine_text([row.conditions for row in rows if row.conditions])
    return "\n\n".join(filter(None, [machine, "\n".join(table_lines(rows)), notes]))


def doubts(rows: list[Row]) -> list[str]:
    """Reasons to run something again."""
    found: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        assert row.conditions
        name = f"{row.title()} ({row.group})"
        if row.conditions.has_drifted():
            rates = spread(row.conditions.register_rates)
            found[f"the register-only rate drifted over {rates} GOP/s"].append(name)
        if row.conditions.lacks_cores():
            found["the machine was busy, or its threads share cores"].append(name)
        if not row.is_fair:
            found["not judged, as the target names another peer"].append(name)

    warnings = [f"warning: {doubt}: {', '.join(names)}" for doubt, names in found.items()]
    if len({row.conditions.build for row in rows if row.conditions}) > 1:
        warnings.append("warning: the results are from more than one build of sinew")
    return warnings
