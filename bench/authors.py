"""Times the policies that LeRobot lacks, at their published sizes (`make bench-authors`).

Their weights are random. A checkpoint takes up to 15 GB, and is removed after its turn unless the
work folder already had it.
"""

import shutil
from pathlib import Path

from running import Options, make_parser, progress, run, sinew_bench
from table import MARKS, figure, line_of

ROOT = Path(__file__).resolve().parents[1]
TITLES = {
    "octo": "Octo-Small",
    "turbovla": "TurboVLA",
    "vla_adapter": "VLA-Adapter",
    "groot_n16": "GR00T N1.6",
    "bitvla": "BitVLA",
    "openvla_oft": "OpenVLA-OFT",
}
COLUMNS = ["Policy", "Precision", "ms", "Load", "Peak MB"]
MOST_MB = {"openvla_oft": {"i16": 17_000, "i8": 10_000}}


def save(policy: str, folder: Path) -> None:
    """In a process of its own, whose memory is free again before sinew runs."""
    progress(f"Writing {folder}")
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    run(ROOT / "tools/oracle-python", ROOT / "tests/oracle/save_shapes.py", policy, partial)
    partial.rename(folder)


def cells_of(options: Options, policy: str, folder: Path, precision: str) -> list[str]:
    timings = sinew_bench(options, folder, "--precision", precision, runs=options.runs)
    peak_mb = timings["peak_memory_mb"]
    most_mb = MOST_MB.get(policy, {}).get(precision)
    return [
        TITLES[policy],
        f"`{precision}`",
        figure(timings["min_ms"]),
        f"{timings['load_ms'] / 1000:.1f} s",
        f"{peak_mb:,.0f}" + (f" / {most_mb:,}{MARKS[peak_mb <= most_mb]}" if most_mb else ""),
    ]


def main() -> None:
    parser = make_parser(__doc__, {"alone": "a policy by itself"})
    parser.add_argument("--models", nargs="+", choices=TITLES, default=TITLES)
    options = parser.parse_args()

    print(line_of(COLUMNS), "|---|---|--:|--:|--:|", sep="\n")
    for policy in options.models:
        folder = options.work / "published" / policy
        is_kept = folder.is_dir() or options.prepare
        if not folder.is_dir():
            save(policy, folder)
        for precision in [] if options.prepare else MOST_MB.get(policy, ["i16"]):
            print(line_of(cells_of(options, policy, folder, precision)), flush=True)
        if not is_kept:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
