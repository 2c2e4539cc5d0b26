"""Writes the saved results into a page, with a chart beside it (`make bench-report`)."""

import argparse
from pathlib import Path

import chart
import results
import table
from results import Row

BEGIN = "<!-- make bench-report writes from here -->\n"
END = "<!-- to here -->\n"


def check_one_machine(rows: list[Row], folder: Path) -> None:
    every = [row.conditions for row in rows if row.conditions]
    machines = sorted({f"{each.processor}, {each.isa}, threads: {each.threads}" for each in every})
    if len(machines) > 1:
        raise SystemExit(f"{folder} mixes results from {' and from '.join(machines)}")


def write_report(work: Path, page: Path) -> list[str]:
    """Returns the warnings."""
    rows = results.load(work)
    if not rows:
        raise SystemExit(f"{work} has no results; run `make bench` or `make bench-language`")
    check_one_machine(rows, work / "results")

    before, _, rest = page.read_text("utf-8").partition(BEGIN) if page.is_file() else ("",) * 3
    _, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} needs the lines {BEGIN.strip()} and {END.strip()}")

    parts = [table.markdown(rows)]
    if charted := list(filter(chart.has_peer, rows)):
        picture = page.with_suffix(".svg")
        picture.write_text(chart.svg(charted), "utf-8")
        parts.insert(
            0, f"![sinew's speed over the fastest peer's, as in the table]({picture.name})"
        )
    page.write_text(
        "\n".join([before + BEGIN, *(f"{part}\n" for part in parts), END + after]), "utf-8"
    )
    return table.doubts(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="the benchmarks' work folder")
    parser.add_argument("page", type=Path, help="the Markdown file")
    options = parser.parse_args()
    print(*write_report(options.work, options.page), f"Wrote {options.page}.", sep="\n")


if __name__ == "__main__":
    main()
