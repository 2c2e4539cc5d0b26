"""The plugin's actions against those of LeRobot's own policies, on the same noise."""

import functools
import unittest
from typing import Any
from unittest.mock import patch

import torch
from families.checkpoint import Checkpoint, Observation
from lerobot.configs import RTCAttentionSchedule
from lerobot.policies.rtc import reanchor_relative_rtc_prefix
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot.processor import NormalizerProcessorStep, RelativeActionsProcessorStep
from lerobot.rollout.inference.rtc import _normalize_prev_actions_length as pad_leftover
from safetensors import safe_open
from tiny_policies import TOLERANCE, Plugin, assert_close, fixture, observe, reference

ENVIRONMENTS = 2
# Not a multiple of any fixture's n_action_steps, so a reset finds actions in the queue.
TICKS = 8


def find_step(checkpoint: Checkpoint, kind: type) -> Any:
    steps = checkpoint.preprocessor.steps
    return next((x for x in steps if isinstance(x, kind) and getattr(x, "enabled", True)), None)


@torch.inference_mode()
def play(checkpoint: Checkpoint, episode: list[Observation]) -> torch.Tensor:
    checkpoint.policy.reset()
    if find_step(checkpoint, RelativeActionsProcessorStep) is None:
        return torch.stack([checkpoint.next_action(x).clone() for x in episode])

    # select_action would add a later state to a queued row, which lerobot-rollout refuses.
    steps = checkpoint.config.n_action_steps
    chunks = [checkpoint.postprocess(checkpoint.predict(x))[0, :steps] for x in episode[::steps]]
    return torch.cat(chunks)[: len(episode)]


class Episodes(unittest.TestCase):
    def compare(self, name: str, **options: Any) -> None:
        """The plugin has the options as flags, and LeRobot has them in an edited config."""
        theirs = reference(name, **options)
        ours = Plugin(fixture(name), theirs.step_attribute("rename_map"), **options)
        episodes = [
            [observe(theirs, 101 * environment + tick) for tick in range(TICKS)]
            for environment in range(ENVIRONMENTS)
        ]
        expected = torch.stack([play(theirs, episode) for episode in episodes])

        # The second time, each environment has what the other had.
        for order in ([0, 1], [1, 0]):
            ours.policy.reset()
            ticks = zip(*(episodes[index] for index in order), strict=True)
            assert_close(torch.stack([ours.act(*tick) for tick in ticks], 1), expected[order])

    def test_act(self) -> None:
        self.compare("act_basic")

    def test_more_action_steps_than_saved(self) -> None:
        self.compare("act_basic", n_action_steps=5)

    def test_saved_ensembling(self) -> None:
        self.compare("act_ensemble_no_images")

    def test_ensembling_turned_on(self) -> None:
        self.compare("act_basic", n_action_steps=1, temporal_ensemble_coeff=0.2)

    def test_ensembling_turned_off(self) -> None:
        self.compare("act_ensemble_no_images", n_action_steps=3, temporal_ensemble_coeff=None)

    def test_renamed_cameras_and_relative_actions(self) -> None:
        self.compare("act_renamed_relative")

    def test_history(self) -> None:
        self.compare("diffusion_basic")

    def test_history_with_fewer_action_steps(self) -> None:
        self.compare("diffusion_group_norm", n_action_steps=3)

    def test_other_families(self) -> None:
        names = ("smolvla_basic", "smolvla_lora", "pi0_basic", "pi05_openpi", "evo1_basic")
        for name in (*names, "groot_n17_flat", "vla_jepa_basic"):
            with self.subTest(name):
                self.compare(name)

    def test_checkpoints_that_this_lerobot_cannot_load(self) -> None:
        renaming = {"observation.images.hand": "observation.images.wrist"}
        for name in ("groot_n15_basic", "octo_basic"):
            folder = fixture(name)
            with self.subTest(name), safe_open(folder / "recording.safetensors", "np") as file:
                tensors = {key: file.get_tensor(key) for key in file.offset_keys()}
                frames = {
                    f"observation.images.{key.rpartition('.')[2]}": frame
                    for key, frame in tensors.items()
                    if key.startswith("frame.")
                }
                task = file.metadata()["task"]
                given = Observation(frames, tensors.get("state"), None, task, tensors["noise"])
                expected = torch.tensor(tensors["stage.actions"])
                assert_close(Plugin(folder, renaming).predict(given)[0], expected)


class RealTimeChunking(unittest.TestCase):
    RTC = RTCConfig(True, RTCAttentionSchedule.EXP, max_guidance_weight=4, execution_horizon=4)

    def guided(
        self, theirs: Checkpoint, first: Observation, second: Observation, executed: int
    ) -> torch.Tensor:
        """What LeRobot's engine computes, but for its padding."""
        normalised = theirs.predict(first)
        leftover = normalised[0, executed:][: self.RTC.execution_horizon].clone()
        absolute = theirs.postprocess(normalised)[0, executed:][: self.RTC.execution_horizon]
        if relative := find_step(theirs, RelativeActionsProcessorStep):
            normaliser = find_step(theirs, NormalizerProcessorStep)
            state = torch.tensor(second.state)
            leftover = reanchor_relative_rtc_prefix(absolute, state, relative, normaliser, "cpu")

        predict = functools.partial(
            theirs.policy.predict_action_chunk, inference_delay=1, prev_chunk_left_over=leftover
        )
        with patch.object(theirs.policy, "predict_action_chunk", predict):
            return theirs.postprocess(theirs.predict(second))

    def test_whole_and_padded_leftovers(self) -> None:
        for name in ("smolvla_basic", "pi0_basic", "evo1_basic", "groot_n17_flat"):
            theirs = reference(name)
            ours = Plugin(theirs.folder, theirs.step_attribute("rename_map"))
            theirs.config.rtc_config = ours.policy.config.rtc_config = self.RTC
            if hasattr(theirs.policy, "init_rtc_processor"):
                theirs.policy.init_rtc_processor()

            first, second = observe(theirs, 0), observe(theirs, 2)
            unguided = ours.predict(second)
            rows = unguided.shape[1]
            for executed in (1, rows - 2, rows):
                with self.subTest(name, executed=executed):
                    leftover = pad_leftover(ours.predict(first)[0, executed:], 4)
                    found = ours.predict(second, inference_delay=1, prev_chunk_left_over=leftover)
                    if executed == rows:
                        self.assertTrue(found.equal(unguided))
                    else:
                        assert_close(found, self.guided(theirs, first, second, executed))
                        self.assertGreater((found - unguided).abs().max(), 100 * TOLERANCE)

    def test_groots_relative_actions_run_unguided(self) -> None:
        theirs = reference("groot_n17_grouped")
        ours, given = Plugin(theirs.folder), observe(theirs, 0)
        self.assertTrue(ours.policy.supports_rtc())
        leftover = ours.predict(given)[0, 1:]
        with self.assertWarnsRegex(UserWarning, "not guided"):
            found = ours.predict(given, inference_delay=1, prev_chunk_left_over=leftover)
        assert_close(found, theirs.postprocess(theirs.predict(given)))
