"""Times policies beside LeRobot, ONNX Runtime and OpenVINO, and large products (`make bench`).

docs/performance.md gives the method. Checkpoints and exports are made in the work folder, and
reused if they are there. The results are saved there too, for `make bench-report`.
"""

import argparse
import math
import signal
import sys
from contextlib import ExitStack, closing
from importlib.metadata import version

import numpy as np
import results
from efficiency import THREADS_PART, product_rows, thread_row
from engines import PEERS, Peer, forbid_telemetry
from recording import Recording, record
from results import Row
from running import Json, Options, count_operations, make_parser, progress, sinew_bench
from table import figure

POLICIES = ("act", "smolvla")
PRODUCTS = "products"
PEER_TOLERANCE = 1e-3  # A peer further than this from LeRobot is doing other work.
LEAST_P99_RUNS = 100  # With fewer, it is only the slowest run.


def prepare(options: Options, policy: str) -> None:
    forbid_telemetry()
    import workload

    print(workload.export(options.work, policy))


def start_peers(options: Options, policy: str, stack: ExitStack) -> list[Peer]:
    """LeRobot is the reference, and saves the checkpoint that the others read."""
    peers: list[Peer] = []
    for name in dict.fromkeys(["lerobot", *options.peers]):
        progress(f"{policy}: starting {name}")
        peers.append(
            stack.enter_context(closing(Peer(name, options.work, policy, options.threads)))
        )
        difference = float(np.abs(peers[-1].chunk - peers[0].chunk).max())
        if not difference <= PEER_TOLERANCE:
            raise SystemExit(f"{name} is {difference:.1e} from LeRobot")
    return peers


def take_turns(recording: Recording, policy: str) -> tuple[list[Json], dict[str, float]]:
    """sinew's turns, and each peer's best time."""
    options = recording.options
    turns = []
    best_ms: dict[str, float] = {}
    with ExitStack() as stack:
        peers = start_peers(options, policy, stack)
        for _ in recording.rounds(policy):
            turns.append(sinew_bench(options, options.work / policy, runs=options.runs, warm_up=1))
            for peer in peers:
                so_far = best_ms.get(peer.name, math.inf)
                best_ms[peer.name] = min(so_far, peer.best_ms(options.runs))
    return turns, best_ms


def policy_row(recording: Recording, policy: str) -> Row:
    options = recording.options
    folder = options.work / policy
    turns, peers_ms = take_turns(recording, policy)
    best_ms = min(turn["min_ms"] for turn in turns)
    fastest = min(peers_ms, key=peers_ms.__getitem__)
    each = (f"{figure(ms)} ms in {PEERS[name][0]} {version(name)}" for name, ms in peers_ms.items())
    row = Row(
        results.POLICY,
        policy,
        best_ms,
        peers_ms[fastest],
        PEERS[fastest][0],
        is_fair=len(peers_ms) == len(PEERS),
        ceiling="i16",
        achieved=count_operations(options, folder) / best_ms * 1000,
        load_ms=min(turn["load_ms"] for turn in turns),
        memory_mb=max(turn["peak_memory_mb"] for turn in turns),
        notes=[f"{results.TITLES[policy]} takes {', '.join(each)}."],
    )

    # These runs count for nothing else, as the peers have not had as many.
    if options.p99_runs:
        progress(f"{policy}: {options.p99_runs} runs for p99")
        row.p99_ms = sinew_bench(options, folder, runs=options.p99_runs, warm_up=1)["p99_ms"]
        runs, slower = options.p99_runs, options.p99_runs // 100
        row.notes.append(f"p99 is from {runs} further runs, and only {slower} of them took longer.")
    return row


def p99_runs(text: str) -> int:
    if int(text) != 0 and int(text) < LEAST_P99_RUNS:
        raise argparse.ArgumentTypeError(f"expected 0, or {LEAST_P99_RUNS} or more; found {text}")
    return int(text)


def main() -> None:
    everything = (PRODUCTS, *POLICIES)
    parser = make_parser(__doc__, {"peers": "a policy beside its peers", **THREADS_PART})
    parser.add_argument("--models", nargs="+", choices=everything, default=everything)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--p99-runs", type=p99_runs, default=LEAST_P99_RUNS, help="0 for no p99")
    options = parser.parse_args()

    # Leave by the usual way, which ends the stopped peers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))

    for model in options.models:
        if options.prepare:
            if model in POLICIES:
                prepare(options, model)
            continue

        with record(options) as recording:
            if model == PRODUCTS:
                recording.rows += product_rows(options)
            if model in POLICIES and "peers" in options.parts:
                recording.rows.append(policy_row(recording, model))
            if model in POLICIES and "threads" in options.parts:
                recording.rows.append(thread_row(options, model, options.work / model))


if __name__ == "__main__":
    main()
