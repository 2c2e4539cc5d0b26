"""The benchmarks' verdicts, table and chart, from made-up results."""

import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))

import chart
import report
import results
from results import Conditions, Row

CEILINGS = {"f32": 100.0, "i16": 200.0, "i8": 400.0, results.MEMORY: 20.0}
STEADY = Conditions("Processor", "avx2", 2, 4, "build", CEILINGS, [200, 190], 100)


def made_up(group: str, model: str, ours: float, theirs: float, **rest: Any) -> Row:
    return Row(group, model, ours, theirs, "peer", **{"conditions": STEADY, **rest})


class Report(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.work = Path(folder.name)
        self.page = self.work / "page.md"
        self.page.write_text(f"Before\n{report.BEGIN}stale\n{report.END}After\n")

    def write(self, *rows: Row) -> list[str]:
        for row in rows:
            results.save(self.work, row)
        return report.write_report(self.work, self.page)

    def cells(self, row: Row) -> list[str]:
        """All but the title."""
        self.write(row)
        lines = self.page.read_text("utf-8").splitlines()
        (line,) = (line for line in lines if line.startswith(f"| {row.title()} |"))
        return [cell.strip() for cell in line.split("|")[2:-1]]

    def test_a_policy_is_judged_by_time_and_memory(self) -> None:
        figures = {"achieved": 150, "load_ms": 50, "p99_ms": 230, "memory_mb": 201}
        row = made_up(results.POLICY, "act", 200, 400, ceiling="i16", **figures)
        expected = ["200 (p99 230)", "peer 400", "**2.00x**", "1.8x ✓", "2.5x ✗"]
        expected += ["150 GOP/s of i16: 75%", "0.05 s", "201 / 200 ✗"]
        self.assertEqual(self.cells(row), expected)

    def test_prefill_aims_higher_at_four_bits(self) -> None:
        for file_type, aim in (("Q8_0", "2x ✓"), ("Q4_K_M", "3x ✗")):
            row = made_up(results.PREFILL, "llama-1b", 250, 100, file_type=file_type)
            self.assertEqual(self.cells(row)[2:5], ["**2.50x**", "1.5x ✓", aim])

    def test_decoding_aims_at_the_bandwidth(self) -> None:
        for file_type, achieved, verdicts in (
            ("F16", 18, ["1x ✓", "95% ✗", "18.0 GB/s: 90%"]),
            ("Q4_0", 19.2, ["1.1x ✗", "95% ✓", "19.2 GB/s: 96%"]),
        ):
            row = made_up(results.DEEP_DECODE, "llama-1b", 21, 20, file_type=file_type)
            row = replace(row, ceiling=results.MEMORY, achieved=achieved)
            self.assertEqual(self.cells(row)[3:6], verdicts)

    def test_a_product_is_a_share_of_the_peak(self) -> None:
        row = made_up(results.PRODUCT, "8 x 8 x 8", 90, 100)
        self.assertEqual(self.cells(row)[2:5], ["**90%**", "88% ✓", "95% ✗"])

    def test_an_unfair_peer_is_neither_judged_nor_charted(self) -> None:
        row = made_up(results.TOWER, "smolvlm-256m", 1, 50, is_fair=False)
        self.assertEqual(self.cells(row)[3:5], ["1.8x", "2.2x"])
        self.assertFalse(self.page.with_suffix(".svg").exists())

    def test_bars_are_in_proportion_and_show_the_verdict(self) -> None:
        self.write(made_up(results.POLICY, "act", 1, 3), made_up(results.POLICY, "smolvla", 2, 3))
        shapes = ElementTree.parse(self.page.with_suffix(".svg")).getroot()
        met, missed = (
            [float(shape.attrib["width"]) for shape in shapes if shape.get("fill") == colour][-1]
            for colour in (chart.MET, chart.MISSED)
        )
        self.assertAlmostEqual(met / missed, 2, places=2)

    def test_only_the_marked_part_changes(self) -> None:
        self.assertEqual(self.write(made_up(results.THREADS, "act", 1, 2)), [])
        first = self.page.read_text("utf-8")
        self.assertRegex(first, f"(?s)^Before\n{report.BEGIN}.*{report.END}After\n$")
        self.assertNotIn("stale", first)
        self.write()
        self.assertEqual(self.page.read_text("utf-8"), first)

    def test_drift_is_a_warning(self) -> None:
        drifted = replace(STEADY, register_rates=[200, 170, 199])
        (warning,) = self.write(made_up(results.POLICY, "act", 1, 2, conditions=drifted))
        self.assertRegex(warning, "drifted.*170 to 200.*ACT")

    def test_a_busy_machine_is_a_warning(self) -> None:
        busy = replace(STEADY, register_rates=[120, 121])
        (warning,) = self.write(made_up(results.POLICY, "act", 1, 2, conditions=busy))
        self.assertRegex(warning, "busy.*ACT")

    def test_bad_results_and_pages_are_refused(self) -> None:
        row = made_up(results.POLICY, "act", 1, 2)
        self.assertRaisesRegex(SystemExit, "has no results", self.write)
        self.page.write_text("No marks\n")
        self.assertRaisesRegex(SystemExit, "needs the lines", self.write, row)
        other = replace(row, model="smolvla", conditions=replace(STEADY, threads=1))
        self.assertRaisesRegex(SystemExit, "mixes results", self.write, other)
        (self.work / "results" / "cut.json").write_text("{")
        self.assertRaisesRegex(SystemExit, "cut.json is not", self.write)


if __name__ == "__main__":
    unittest.main()
