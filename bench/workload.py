"""The prediction that every peer is timed on, and its export to ONNX."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "oracle"))

import numpy as np
import record
import torch
from families.checkpoint import TOKENS, noise_argument
from full_size import checkpoint_folder
from lerobot.policies.common.vla_utils import make_att_2d_masks
from torch import Tensor
from transformers import DynamicCache

TASK = "pick up the red cube and put it in the box"  # 12 tokens with its newline, as in sinew bench
OPSET = 18


def load(work: Path, policy: str) -> tuple[record.Checkpoint, record.Observation]:
    checkpoint = record.open_checkpoint(checkpoint_folder(work, policy))
    return checkpoint, record.complete(checkpoint, record.Observation(task=TASK), seed=0)


class Graph(torch.nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.model = policy.model
        self.eval()


class Act(Graph):
    def forward(self, first: Tensor, second: Tensor, state: Tensor) -> Any:
        return self.model({"observation.images": [first, second], record.STATE: state})[0]


class SmolvlaPrefix(Graph):
    def forward(self, first: Tensor, second: Tensor, tokens: Tensor, state: Tensor) -> Any:
        cameras = [torch.ones(1, dtype=torch.bool)] * 2
        words = torch.ones_like(tokens, dtype=torch.bool)
        x, present, causal = self.model.embed_prefix([first, second], cameras, tokens, words, state)
        _, cache = self.model.vlm_with_expert.forward(
            attention_mask=make_att_2d_masks(present, causal),
            position_ids=present.cumsum(1) - 1,
            inputs_embeds=[x, None],
            use_cache=True,
        )
        return torch.stack([part for layer in cache.layers for part in (layer.keys, layer.values)])


class SmolvlaStep(Graph):
    def forward(self, prefix: Tensor, actions: Tensor, time: Tensor) -> Any:
        cache = DynamicCache()
        for layer in range(len(prefix) // 2):
            cache.update(prefix[2 * layer], prefix[2 * layer + 1], layer)
        present = torch.ones(1, prefix.shape[-2], dtype=torch.bool)
        return self.model.denoise_step(present, cache, actions, time)


def save_graph(path: Path, graph: Graph, **inputs: Tensor) -> None:
    """Writes the graph, and its inputs beside it."""
    arrays: dict[str, Any] = {name: tensor.numpy() for name, tensor in inputs.items()}
    np.savez(path.with_suffix(".npz"), **arrays)

    # The tracing exporter cannot follow SmolVLA.
    dynamo = not isinstance(graph, Act)
    arguments = tuple(inputs.values())
    torch.onnx.export(
        graph, arguments, path, input_names=list(inputs), opset_version=OPSET, dynamo=dynamo
    )


def export_act(folder: Path, policy: Any, batch: dict[str, Any]) -> None:
    first, second = (batch[key] for key in policy.config.image_features)
    state = batch[record.STATE]
    save_graph(folder / "model.onnx", Act(policy), first=first, second=second, state=state)


def export_smolvla(folder: Path, policy: Any, batch: dict[str, Any], noise: Tensor) -> None:
    """One step is a graph of its own: with all ten unrolled, the export takes over 15 minutes."""
    (first, second), _ = policy.prepare_images(batch)
    inputs = {"first": first, "second": second, "tokens": batch[TOKENS]}
    inputs["state"] = policy.prepare_state(batch)
    save_graph(folder / "model.onnx", SmolvlaPrefix(policy), **inputs)

    inputs = {"prefix": SmolvlaPrefix(policy)(**inputs), "actions": noise, "time": torch.ones(1)}
    save_graph(folder / "step.onnx", SmolvlaStep(policy), **inputs)

    flow = {"steps": policy.config.num_steps, "joints": policy.config.action_feature.shape[0]}
    (folder / "flow.json").write_text(json.dumps(flow))


@torch.no_grad()
def export(work: Path, policy: str) -> Path:
    """The folder with a policy's graphs, made unless it is there."""
    folder = work / f"{policy}-onnx"
    if folder.is_dir():
        return folder

    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)

    checkpoint, observation = load(work, policy)
    batch = checkpoint.preprocess(observation)
    if policy == "act":
        export_act(partial, checkpoint.policy, batch)
    else:
        export_smolvla(partial, checkpoint.policy, batch, **noise_argument(observation))
    return partial.rename(folder)
