"""Seeds, names of checkpoints, and what the plugin refuses."""

import json
import shutil
import tempfile
import threading
import unittest
from pathlib import Path
from unittest.mock import patch

import draccus
import numpy as np
import simulator
import sinew
import torch
from families.checkpoint import Observation
from lerobot.policies import make_policy, make_pre_post_processors
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot_policy_sinew import SinewConfig, SinewPolicy
from lerobot_tabletop import TabletopEnvConfig
from tiny_policies import DEMO, Plugin, as_batch, fixture, scratch


def sight(camera: str = simulator.CAMERA) -> Observation:
    episode = simulator.Episode(0)
    pixels, state = episode.look()
    return Observation({camera: pixels}, state, task=episode.task)


class Usage(unittest.TestCase):
    def test_noise_is_fresh_and_follows_the_seed(self) -> None:
        plugin, runs = Plugin(DEMO), []
        for seed in (1, 1, 2):
            torch.manual_seed(seed)
            runs.append(torch.cat([plugin.predict(sight(), sight()) for _ in range(2)]))
        self.assertTrue(runs[0].equal(runs[1]))
        self.assertEqual(len(torch.cat(runs[1:]).unique(dim=0)), 8)

    def test_it_has_no_pytorch_weights(self) -> None:
        self.assertEqual(Plugin(DEMO).policy.state_dict(), {})

    def test_options_reach_sinew(self) -> None:
        info = Plugin(DEMO, solver_steps=3, action_rows=2, isa="portable").policy.info
        found = (info.solver_steps, info.chunk_size, info.isa, info.precision)
        self.assertEqual(found, (3, 2, "portable", "f32"))

    def test_flags(self) -> None:
        flags = ["--trained_with=0.4", "--embodiment=3", "--device=hexagon"]
        for text, coefficient in (("null", None), ("0.01", 0.01), ("0", 0), ("saved", "saved")):
            config = draccus.parse(SinewConfig, args=[*flags, f"--temporal_ensemble_coeff={text}"])
            self.assertEqual(config.temporal_ensemble_coeff, coefficient)
        self.assertEqual((config.trained_with, config.embodiment), ("0.4", "3"))
        self.assertEqual((config.engine_device, config.device), ("hexagon", "cpu"))

    def test_a_config_serves_twice(self) -> None:
        config = SinewConfig(pretrained_path=DEMO, threads=1)
        for _ in range(2):
            policy = make_policy(config, env_cfg=TabletopEnvConfig())
            before, after = make_pre_post_processors(policy.config)
            self.assertEqual(after(policy.select_action(before(as_batch([sight()])))).shape, (1, 3))

    def test_a_training_run_and_a_hub_name_keep_the_order_of_joints(self) -> None:
        folder = fixture("pi0_basic")
        names = json.loads((folder / "config.json").read_text())["action_feature_names"]
        home = Path(tempfile.mkdtemp(dir=scratch.name))
        shutil.copytree(folder, home / "run/checkpoints/000100/pretrained_model")
        self.assertEqual(Plugin(home / "run").policy.config.action_feature_names, names)

        repository, commit = home / "models--someone--policy", "1" * 40
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir()
        (repository / "refs/v2").write_text(commit)
        for name in ("someone/policy", "hf.co/someone/policy"):
            with patch.dict("os.environ", HF_HUB_CACHE=str(home)):
                config = Plugin(name, revision="v2").policy.config
            self.assertEqual(config.action_feature_names, names)

    def test_processors_made_in_python_keep_the_saved_rename_map(self) -> None:
        folder = Path(shutil.copytree(DEMO, Path(tempfile.mkdtemp(dir=scratch.name), "demo")))
        file, ceiling = folder / "policy_preprocessor.json", "observation.images.ceiling"
        saved = json.loads(file.read_text())
        saved["steps"][0]["config"]["rename_map"] = {ceiling: simulator.CAMERA}
        file.write_text(json.dumps(saved))

        policy = SinewPolicy.from_pretrained(folder, threads=1)
        before, _ = make_pre_post_processors(policy.config)
        self.assertEqual(policy.select_action(before(as_batch([sight(ceiling)]))).shape, (1, 3))

    def test_a_leftover_is_ignored_where_lerobot_turns_guidance_off(self) -> None:
        plugin, given = Plugin(DEMO, rtc_config=RTCConfig(enabled=False)), sight()
        given.noise = np.ones((4, 3), np.float32)
        chunk = plugin.predict(given)
        self.assertTrue(plugin.predict(given, prev_chunk_left_over=chunk[0, 2:]).equal(chunk))


class Refusals(unittest.TestCase):
    def test_options(self) -> None:
        ensemble = fixture("act_ensemble_no_images")
        for path, options, message in (
            (None, {}, "needs a checkpoint"),
            (DEMO, {"device": "cuda"}, "auto, cpu or hexagon"),
            (DEMO, {"use_amp": True}, "choose a precision"),
            (DEMO, {"use_peft": True}, "finds a LoRA adapter"),
            (DEMO, {"n_obs_steps": 2}, "from the checkpoint"),
            (DEMO, {"n_action_steps": 0}, "a chunk has 4 rows"),
            (DEMO, {"n_action_steps": 5}, "a chunk has 4 rows"),
            (DEMO, {"temporal_ensemble_coeff": "yes"}, "a number or null"),
            (ensemble, {"n_action_steps": 2}, "predicts at every tick"),
        ):
            with self.subTest(options), self.assertRaisesRegex(ValueError, message):
                SinewPolicy.from_pretrained(path, **options)

    def test_an_unsupported_policy(self) -> None:
        with self.assertRaisesRegex(sinew.UnsupportedError, "vqbet"):
            Plugin(fixture("act_basic", type="vqbet"))

    def test_an_environment_with_other_actions(self) -> None:
        config = SinewConfig(pretrained_path=fixture("act_basic"))
        with self.assertRaisesRegex(ValueError, "6 values, but the environment takes 3"):
            make_policy(config, env_cfg=TabletopEnvConfig())

    def test_training(self) -> None:
        policy = Plugin(DEMO).policy
        for call in (policy, policy.get_optim_params, policy.config.get_optimizer_preset):
            with self.assertRaisesRegex(NotImplementedError, "only runs policies"):
                call()

    def test_the_checkpoints_own_processors(self) -> None:
        policy = Plugin(DEMO).policy
        tokenizer = {"tokenizer_processor": {"tokenizer_name": str(DEMO / "backbone")}}
        before, _ = make_pre_post_processors(policy.config, DEMO, preprocessor_overrides=tokenizer)
        with self.assertRaisesRegex(ValueError, "takes raw observations"):
            policy.select_action(before(as_batch([sight()])))

    def test_a_camera_of_another_name(self) -> None:
        with self.assertRaisesRegex(sinew.BadInputError, "top"):
            Plugin(DEMO).act(sight("observation.images.side"))

    def test_a_batch_that_changes_size(self) -> None:
        plugin = Plugin(DEMO)
        plugin.act(sight(), sight())
        with self.assertRaisesRegex(ValueError, "began with 2 environments"):
            plugin.act(sight())

    def test_episodes_on_two_threads(self) -> None:
        plugin = Plugin(DEMO)
        plugin.policy.reset()
        other = threading.Thread(target=plugin.policy.reset)
        other.start()
        other.join()
        with self.assertRaisesRegex(RuntimeError, "max_parallel_tasks"):
            plugin.act(sight())

    def test_a_leftover_of_another_chunk(self) -> None:
        plugin = Plugin(DEMO)
        leftover = plugin.predict(sight())[0, 1:] + 1
        with self.assertRaisesRegex(ValueError, "rows of the last chunk"):
            plugin.predict(sight(), prev_chunk_left_over=leftover)

    def test_real_time_chunking_without_a_flow(self) -> None:
        self.assertFalse(Plugin(fixture("act_basic")).policy.supports_rtc())
