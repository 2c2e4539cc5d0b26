"""LeRobot's own commands on the demo policy, which find the plugin because it is installed."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "examples/tabletop/policy"
PLUGIN = ["--policy.type=sinew", f"--policy.pretrained_path={DEMO}", "--policy.threads=1"]
EPISODES = 100
REQUIRED_SUCCESSES = 90
PATIENCE_SECONDS = 1800

# That of the robot's scene 0.
TASK = "put the yellow block in the blue bowl"


def run(command: str, *flags: str) -> subprocess.CompletedProcess[str]:
    # LeRobot looks for the demo's backbone in the working directory. sinew does not need that.
    folder = None if "--policy.type=sinew" in flags else DEMO
    program = Path(sys.executable).with_name(command)
    return subprocess.run(
        [program, *flags], cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


class Commands(unittest.TestCase):
    def evaluate(self, *policy: str) -> int:
        with tempfile.TemporaryDirectory() as output:
            result = run(
                "lerobot-eval",
                *policy,
                "--env.discover_packages_path=lerobot_tabletop",
                "--env.type=tabletop",
                f"--eval.n_episodes={EPISODES}",
                "--eval.batch_size=10",
                "--eval.use_async_envs=false",
                "--seed=0",
                f"--output_dir={output}",
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertNotIn("random weights", result.stderr)
            report = json.loads(Path(output, "eval_info.json").read_text())
        return sum(report["per_task"][0]["metrics"]["successes"])

    def roll_out(self, *flags: str) -> None:
        result = run(
            "lerobot-rollout",
            *PLUGIN,
            "--robot.discover_packages_path=lerobot_tabletop",
            "--robot.type=tabletop",
            f"--task={TASK}",
            "--return_to_initial_position=false",
            *flags,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn(f"Succeeded: {TASK}", result.stdout, result.stderr)
        self.assertNotIn("ERROR", result.stderr)

    def test_eval_succeeds_as_often_as_in_pytorch(self) -> None:
        theirs, ours = self.evaluate(f"--policy.path={DEMO}"), self.evaluate(*PLUGIN)
        print(f"\nOf {EPISODES} episodes: {theirs} in PyTorch, {ours} on sinew", file=sys.stderr)
        self.assertGreaterEqual(ours, max(REQUIRED_SUCCESSES, theirs))

    def test_sync_rollout_with_a_renamed_camera(self) -> None:
        renaming = json.dumps({"observation.images.ceiling": "observation.images.top"})
        self.roll_out("--robot.camera=ceiling", f"--rename_map={renaming}")

    def test_rtc_rollout(self) -> None:
        # A chunk has only four rows, so the ticks are slow enough for a busy machine.
        self.roll_out("--inference.type=rtc", "--inference.queue_threshold=2", "--fps=4")

    def test_training_is_refused(self) -> None:
        result = run("lerobot-train", *PLUGIN, "--dataset.repo_id=none/none")
        self.assertIn("sinew only runs policies", result.stderr)
        self.assertNotEqual(result.returncode, 0)
