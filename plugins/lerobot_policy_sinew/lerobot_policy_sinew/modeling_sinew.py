"""The policy that LeRobot calls. It holds no PyTorch weights."""

import logging
import threading
import warnings
from collections import deque
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import sinew
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import PreTrainedPolicy
from lerobot.policies.act.modeling_act import ACTTemporalEnsembler
from lerobot.utils.constants import ACTION

from . import checkpoint
from .configuration_sinew import SAVED, SinewConfig, refuse_training
from .features import Batch, Inputs, as_array, input_features, split_batch
from .overlap import Chunk
from .processor_sinew import PROCESSORS

logger = logging.getLogger(__name__)


class SinewPolicy(PreTrainedPolicy):
    """Takes raw observations, and gives actions in the robot's units."""

    config_class = SinewConfig
    name = "sinew"

    forward = get_optim_params = refuse_training

    def __init__(self, config: SinewConfig, dataset_stats: Any = None, dataset_meta: Any = None):
        """make_policy may pass a dataset's statistics, but the checkpoint's own are used."""
        super().__init__(config)
        name = checkpoint.checkpoint_name(config)
        path = checkpoint.locate(name, config)
        self._load(path)
        self._describe(name, path)

        self._episode = 0
        self._caller = threading.local()
        self._queue: deque[torch.Tensor] = deque()
        self._chunks: list[Chunk] = []
        self._batch_size = 0
        self.eval()

    @classmethod
    def from_pretrained(
        cls,
        pretrained_name_or_path: str | Path | None,
        *,
        config: SinewConfig | None = None,
        revision: str | None = None,
        **options: Any,
    ) -> Self:
        """Without `config`, the options are the fields of a SinewConfig."""
        if config is None:
            config, options = SinewConfig(**options), {}
        config.pretrained_path = pretrained_name_or_path
        config.pretrained_revision = revision or config.pretrained_revision
        return cls(config, **options)

    def save_pretrained(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"sinew has nothing to save: copy {self.config.checkpoint}")

    # ---- Loading ----

    def _load(self, path: Path) -> None:
        engine = checkpoint.load(path, self.config)
        info = engine.info
        steps, coefficient = self.config.n_action_steps, self.config.temporal_ensemble_coeff
        is_ensemble = info.ensembles if coefficient == SAVED else coefficient is not None
        if steps is not None and not 1 <= steps <= info.chunk_size:
            raise ValueError(f"n_action_steps is {steps}, but a chunk has {info.chunk_size} rows")
        if is_ensemble and steps not in (None, 1):
            raise ValueError(
                "temporal ensembling predicts at every tick: for n_action_steps above 1, "
                "set temporal_ensemble_coeff to null"
            )

        self._action_steps = steps or info.action_steps
        self._ensembler = None
        if is_ensemble and coefficient != SAVED:
            self._ensembler = ACTTemporalEnsembler(coefficient, info.chunk_size)

        # A session that keeps a history or an ensemble serves one environment, and queues for it.
        # Otherwise one session's memory does for a batch of any size.
        has_history = info.observation_steps > 1
        self._keeps_state = has_history or (is_ensemble and self._ensembler is None)
        if has_history and self._action_steps != info.action_steps and not is_ensemble:
            engine.close()
            engine = checkpoint.load(path, self.config, action_rows=steps)
        self._engines = [engine]
        self.info = engine.info

    def _describe(self, name: str, path: Path) -> None:
        """Fills in what LeRobot goes on to read from the config."""
        config, info = self.config, self.info
        wanted = config.action_feature
        if wanted is not None and tuple(wanted.shape) != (info.action_size,):
            raise ValueError(
                f"{name} gives actions of {info.action_size} values, "
                f"but the environment takes {wanted.shape[0]}"
            )

        config.input_features = input_features(info)
        config.output_features = {ACTION: PolicyFeature(FeatureType.ACTION, (info.action_size,))}
        config.n_obs_steps = info.observation_steps
        if config.action_feature_names is None:
            saved = checkpoint.read_saved(path, "config.json")
            config.action_feature_names = saved.get("action_feature_names")
        config.saved_rename_map = checkpoint.saved_rename_map(path)
        config.checkpoint, config.pretrained_path = name, PROCESSORS
        logger.info(
            "sinew runs %s (%s) in %s on %s", name, info.architecture, info.precision, info.device
        )

    # ---- Acting ----

    def reset(self) -> None:
        # The last chunks stay: a prediction that is under way may still reach LeRobot's queue.
        self._episode += 1
        self._caller.episode = self._episode
        self._batch_size = 0
        self._queue.clear()
        if self._ensembler:
            self._ensembler.reset()
        if self._keeps_state:
            for engine in self._engines:
                engine.reset()

    def supports_rtc(self) -> bool:
        # LeRobot runs GR00T's relative actions in its rtc engine too, and also without guidance.
        info = self.info
        return info.takes_overlap or (info.architecture == "groot" and info.has_relative_actions)

    def select_action(self, batch: Batch, noise: torch.Tensor | None = None) -> torch.Tensor:
        """Returns this tick's action for each environment."""
        if getattr(self._caller, "episode", self._episode) != self._episode:
            raise RuntimeError(
                "another thread has reset the policy during this episode: "
                "use --env.max_parallel_tasks=1"
            )

        inputs = split_batch(self.info, batch, noise)
        if self._batch_size not in (0, len(inputs)):
            raise ValueError(
                f"the episode began with {self._batch_size} environments and now has "
                f"{len(inputs)}: call reset() between them"
            )
        self._batch_size = len(inputs)

        if self._ensembler:
            return self._ensembler.update(self._predict(inputs))
        if self._keeps_state:
            actions = [self._engine(index).next_action(**x) for index, x in enumerate(inputs)]
            return torch.from_numpy(np.stack(actions))
        if not self._queue:
            self._queue.extend(self._predict(inputs)[:, : self._action_steps].unbind(1))
        return self._queue.popleft()

    def predict_action_chunk(
        self,
        batch: Batch,
        noise: torch.Tensor | None = None,
        *,
        inference_delay: int | None = None,
        prev_chunk_left_over: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Returns a chunk for each environment. A leftover is rows of the last one."""
        return self._predict_after(batch, noise, inference_delay or 0, prev_chunk_left_over)

    # lerobot-rollout's --use_torch_compile has nothing to compile here.
    @torch.compiler.disable
    def _predict_after(
        self, batch: Batch, noise: torch.Tensor | None, delay: int, leftover: torch.Tensor | None
    ) -> torch.Tensor:
        inputs = split_batch(self.info, batch, noise)
        rtc = self.config.rtc_config
        if leftover is None or (rtc and not rtc.enabled):
            return self._predict(inputs)

        if not self.supports_rtc():
            raise ValueError(f"sinew has no real-time chunking for {self.config.checkpoint}")
        if not self.info.takes_overlap:
            warnings.warn("GR00T's relative actions are not guided at the seams", stacklevel=2)
            return self._predict(inputs)

        leftovers = as_array(leftover[None] if leftover.ndim == 2 else leftover)
        if not len(inputs) == len(leftovers) == len(self._chunks):
            raise ValueError("prev_chunk_left_over needs a last chunk for each environment")
        for given, chunk, rows in zip(inputs, self._chunks, leftovers, strict=True):
            given["overlap"] = chunk.overlap(rows, delay, rtc)
        return self._predict(inputs)

    def _predict(self, inputs: list[Inputs]) -> torch.Tensor:
        actions, chunks = [], []
        for index, given in enumerate(inputs):
            engine = self._engine(index)
            actions.append(engine.predict(**given))
            if self.info.takes_overlap:
                state = None if given["state"] is None else given["state"].copy()
                chunks.append(Chunk(actions[-1], engine.normalised_actions, state))
        self._chunks = chunks
        return torch.from_numpy(np.stack(actions))

    def _engine(self, environment: int) -> sinew.Policy:
        if not self._keeps_state:
            return self._engines[0]
        if environment == len(self._engines):
            self._engines.append(sinew.Policy(self._engines[0]))
        return self._engines[environment]
