"""The rows that hold sinew against the machine itself, and need no peer."""

import results
from results import Row
from running import Options, ceilings, part_of, progress, sinew_bench

THREADS_PART = {"threads": "two threads against one"}
PRODUCT_RUNS_IN_A_RUN = 10  # A product takes only tens of milliseconds.
THREAD_RUNS_IN_A_RUN = 3


def product_rows(options: Options) -> list[Row]:
    runs = options.rounds * options.runs * PRODUCT_RUNS_IN_A_RUN
    note = f"A large product is rows x inputs x outputs on one thread, the best of {runs} runs."
    rows = []
    for product in ceilings(options, "products", "--runs", runs)["products"]:
        sizes = "{rows} x {inputs} x {outputs}".format(**product)
        rates = product["gops"], product["peak_gops"]
        rows.append(Row(results.PRODUCT, sizes, *rates, "registers", notes=[note]))
    return rows


def thread_row(options: Options, model: str, *arguments: object, part: str | None = None) -> Row:
    """Both counts of threads take turns in one process. Their best runs would favour one thread,
    which needs only one core to be undisturbed."""
    progress(f"{model}: two threads against one")
    threads = ["--threads", 2, "--versus", "threads=1"]
    runs = options.rounds * options.runs * THREAD_RUNS_IN_A_RUN
    two = sinew_bench(options, *arguments, *threads, runs=runs)
    ours, theirs = (part_of(side, part)["median_ms"] for side in (two, two["versus"]))
    note = f"Two threads and one are each the median of {runs} runs."
    return Row(results.THREADS, model, ours, theirs, "one thread", notes=[note])
