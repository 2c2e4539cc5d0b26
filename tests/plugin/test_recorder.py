"""tools/record.py says what it takes, as sinew runs more policies than LeRobot can record."""

import unittest
from pathlib import Path

from families import open_checkpoint

POLICIES = Path(__file__).resolve().parents[1] / "fixtures" / "policies"


class Refusals(unittest.TestCase):
    def test_a_policy_that_lerobot_lacks(self) -> None:
        for name in ("groot_n16_basic", "octo_basic", "openvla_oft_basic", "turbovla_libero"):
            with self.subTest(name), self.assertRaisesRegex(SystemExit, "can be recorded"):
                open_checkpoint(POLICIES / name)

    def test_a_folder_that_holds_no_policy(self) -> None:
        with self.assertRaisesRegex(SystemExit, "has no config.json"):
            open_checkpoint(POLICIES)
