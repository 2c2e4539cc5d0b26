"""Times policies of published size beside LeRobot in f32 (`make bench-published`).

docs/policies.md gives the method. Checkpoints are made in the work folder, and reused if there.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "oracle"))

from published_policies import POLICIES, run_upstream, saved_folder
from running import Options, make_parser, progress, run_ours, sinew_bench
from table import MARKS, figure, line_of

COLUMNS = ["Policy", "sinew, ms", "LeRobot, ms", "Ratio", "At least", "Load", "Peak MB"]
LEAST_RATIO = 1.6
LEAST_RATIO_WITH_ABSENT_CAMERA = 2.5
MEMORY_FOR_WEIGHTS = 1.15
OTHER_MEMORY_MB = 300


def cells_of(options: Options, policy: str) -> list[str]:
    """The two would not fit in memory together, so sinew's turns come before and after."""
    folder = saved_folder(options.work, policy)
    counts = ["--runs", options.runs, "--threads", options.threads]
    turns = [sinew_bench(options, folder, runs=options.runs)]
    theirs = []
    for _ in range(options.rounds):
        progress(f"{policy}: LeRobot, then sinew")
        theirs.append(float(run_upstream("time", policy, options.work, *counts).split()[-1]))
        turns.append(sinew_bench(options, folder, runs=options.runs))

    ours = min(turn["min_ms"] for turn in turns)
    ratio = min(theirs) / ours
    least = LEAST_RATIO_WITH_ABSENT_CAMERA if POLICIES[policy].family == "pi" else LEAST_RATIO
    weights = json.loads(run_ours(options, "sinew", "info", folder, "--json").output)[
        "weight_bytes"
    ]
    most_mb = MEMORY_FOR_WEIGHTS * weights / 1e6 + OTHER_MEMORY_MB
    peak_mb = max(turn["peak_memory_mb"] for turn in turns)
    return [
        POLICIES[policy].title,
        figure(ours),
        figure(min(theirs)),
        f"**{ratio:.2f}x**",
        f"{least}x{MARKS[ratio >= least]}",
        f"{min(turn['load_ms'] for turn in turns) / 1000:.1f} s",
        f"{peak_mb:,.0f} / {most_mb:,.0f}{MARKS[peak_mb <= most_mb]}",
    ]


def main() -> None:
    parser = make_parser(__doc__, {"peers": "a policy beside LeRobot"})
    parser.add_argument("--models", nargs="+", choices=POLICIES, default=POLICIES)
    options = parser.parse_args()
    if options.prepare:
        for policy in options.models:
            print(saved_folder(options.work, policy))
        return

    print(line_of(COLUMNS), "|---|" + "--:|" * (len(COLUMNS) - 1), sep="\n")
    for policy in options.models:
        print(line_of(cells_of(options, policy)), flush=True)


if __name__ == "__main__":
    main()
