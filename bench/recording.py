"""Measures the machine around a benchmark, and then saves and prints the rows."""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import results
import table
from results import Conditions, Row
from running import Json, Options, ceilings, progress

FIELDS_OF_A_NAME = ("model name", "cpu family", "model")


def processor_name() -> str:
    """A virtual machine may give a name that fits many generations, so this adds the numbers."""
    information = Path("/proc/cpuinfo")
    lines = information.read_text().splitlines() if information.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (ln.partition(":") for ln in lines)}
    if not all(key in fields for key in FIELDS_OF_A_NAME):
        return platform.machine()
    return "{} (family {}, model {})".format(*(fields[key] for key in FIELDS_OF_A_NAME))


@dataclass
class Recording:
    options: Options
    rows: list[Row] = field(default_factory=list)
    probes: list[Json] = field(default_factory=list)

    def probe(self) -> None:
        self.probes.append(ceilings(self.options, "peaks", "bandwidth"))

    def rounds(self, work: str) -> Iterator[int]:
        for number in range(self.options.rounds):
            if number > 0:
                self.probe()
            progress(f"{work}: round {number + 1} of {self.options.rounds}")
            yield number

    def register_rates(self, numbers: str) -> list[float]:
        return [probe["peak_gops"][numbers]["all_threads"] for probe in self.probes]

    def conditions(self) -> Conditions:
        """Like an engine, the machine keeps its best."""
        options, first = self.options, self.probes[0]
        best = {numbers: max(self.register_rates(numbers)) for numbers in first["peak_gops"]}
        best[results.MEMORY] = max(
            way["gb_per_s"] for probe in self.probes for way in probe["bandwidth"].values()
        )
        return Conditions(
            processor=processor_name(),
            isa=first["isa"],
            threads=options.threads,
            runs=options.rounds * options.runs,
            build=hashlib.sha256((options.build / "sinew").read_bytes()).hexdigest()[:12],
            ceilings=best,
            register_rates=self.register_rates("i16"),
            core_rate=max(probe["peak_gops"]["i16"]["one_thread"] for probe in self.probes),
        )


@contextmanager
def record(options: Options) -> Iterator[Recording]:
    recording = Recording(options)
    recording.probe()
    yield recording
    if not recording.rows:
        return

    recording.probe()
    conditions = recording.conditions()
    rows = sorted(recording.rows, key=Row.place)
    for row in rows:
        row.conditions = conditions
        results.save(options.work, row)
    print(table.markdown(rows), *table.doubts(rows), sep="\n", end="\n\n", flush=True)
