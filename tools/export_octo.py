"""Turns a checkpoint of Octo, as its `save_pretrained` wrote it, into a folder that sinew loads.

    pip install numpy msgpack safetensors tensorstore huggingface_hub
    python export_octo.py rail-berkeley/octo-small-1.5 octo-small

It needs neither JAX nor Octo, and changes no value. Tensors keep Flax's names, in PyTorch's
layouts. The config gains a section "export", with what Octo takes from its other files.
"""

import argparse
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import NormalDist
from typing import Any

import msgpack
import numpy as np
from safetensors.numpy import save_file

TOKENIZER_FILES = ["tokenizer.json", "spiece.model", "tokenizer_config.json"]
ARRAY_CODE = 1  # of Flax's extension to MessagePack
BIN_MARGIN = 1e-6

Tensors = dict[str, np.ndarray]


def find_folder(name: str, files: list[str] | None = None) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name.removeprefix("hf://"), allow_patterns=files))


def read_packed(path: Path) -> Any:
    def unpack(code: int, data: bytes) -> np.ndarray | None:
        if code != ARRAY_CODE:
            return None
        shape, type_name, values = msgpack.unpackb(data)
        return np.frombuffer(values, type_name).reshape(shape)

    return msgpack.unpackb(path.read_bytes(), ext_hook=unpack)


def packed_arrays(tree: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(tree, np.ndarray):
        yield name[1:], tree
    elif isinstance(tree, dict):
        for key, branch in tree.items():
            yield from packed_arrays(branch, f"{name}.{key}")


def zarr_arrays(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    import tensorstore

    store: dict[str, Any] = {"driver": "file", "path": f"{folder.resolve()}/"}
    if (folder / "manifest.ocdbt").exists():
        store = {"driver": "ocdbt", "base": store}
    root = tensorstore.KvStore.open(store).result()
    for key in root.list().result():
        name, _, file = key.decode().partition("/")
        driver = {".zarray": "zarr", "zarr.json": "zarr3"}.get(file)
        if driver:
            array = tensorstore.open({"driver": driver}, kvstore=root / f"{name}/").result()
            yield name, array.read().result()


def read_parameters(folder: Path, step: int | None) -> Tensors:
    """Orbax puts each array either in one MessagePack file or in a Zarr store."""
    steps = sorted(int(path.name) for path in folder.iterdir() if path.name.isdigit())
    saved = folder / str(max(steps, default=0) if step is None else step) / "default"
    if not saved.is_dir():
        raise SystemExit(f"there is no Orbax checkpoint at {saved}; the folder's steps are {steps}")

    parameters = dict(zarr_arrays(saved))
    if (saved / "checkpoint").is_file():
        parameters.update(packed_arrays(read_packed(saved / "checkpoint")))
    return parameters


def rearrange(parameters: Tensors) -> Tensors:
    """Outputs come first, heads are joined, and queries, keys and values are stacked."""
    tensors = {}
    for name, x in parameters.items():
        module, _, leaf = name.rpartition(".")
        if leaf == "kernel" and x.ndim == 4:
            x = x.transpose(3, 2, 0, 1)
        elif leaf == "kernel" and module.endswith(".out"):
            x = x.reshape(-1, x.shape[-1]).T
        elif leaf == "kernel" and not module.endswith(".time_preprocess"):
            x = x.reshape(len(x), -1).T
        elif leaf == "bias":
            x = x.reshape(-1)
        tensors[re.sub(r"\.(kernel|scale|embedding)$", ".weight", name)] = x

    for name in [name for name in tensors if ".query." in name]:
        parts = [tensors.pop(name.replace("query", kind)) for kind in ("query", "key", "value")]
        tensors[name.replace("query", "qkv")] = np.concatenate(parts)
    return {name: np.ascontiguousarray(x) for name, x in tensors.items()}


def bin_edges(options: dict[str, Any]) -> np.ndarray:
    count = options.get("n_bins", 256) + 1
    if options.get("bin_type", "uniform") == "uniform":
        return np.linspace(options.get("low", 0), options.get("high", 1), count, dtype=np.float32)
    shares = np.linspace(BIN_MARGIN, 1 - BIN_MARGIN, count, dtype=np.float32)
    return np.array([NormalDist().inv_cdf(float(share)) for share in shares], np.float32)


def describe_inputs(model: dict[str, Any], example: Tensors) -> dict[str, Any]:
    """For each of the observation's tokenizers, the shapes of the keys that its patterns match."""
    inputs = {}
    for name, tokenizer in model["observation_tokenizers"].items():
        options = tokenizer["kwargs"]
        patterns = options.get("obs_keys", options.get("obs_stack_keys", ["image_", "depth_"]))
        keys = [key for key in sorted(example) if any(re.match(p, key) for p in patterns)]
        inputs[name] = {key: example[key].shape[2:] for key in keys}
    return inputs


def export(source: Path, output: Path, step: int | None, text_encoder: str | None) -> None:
    config = json.loads((source / "config.json").read_text())
    model = config.get("model")
    if not isinstance(model, dict) or "observation_tokenizers" not in model:
        raise SystemExit(f"{source} is not a checkpoint of Octo")
    example = read_packed(source / "example_batch.msgpack")["observation"]
    padding = example.get("timestep_pad_mask", example.get("pad_mask"))
    config["export"] = {"window_size": padding.shape[1], "inputs": describe_inputs(model, example)}
    if (source / "finetune_config.json").is_file():
        config["export"]["finetune"] = json.loads((source / "finetune_config.json").read_text())

    encoders = [spec["kwargs"].get("encoder") for spec in model["task_tokenizers"].values()]
    tokenizer = (config.get("text_processor") or {}).get("kwargs", {}).get("tokenizer_name")
    if len(encoders) != 1 or not isinstance(encoders[0], str) or not tokenizer:
        raise SystemExit("sinew runs Octo with one task tokenizer: text, through a T5 encoder")
    encoder = find_folder(text_encoder or encoders[0], ["config.json"])
    config["export"]["text_encoder"] = json.loads((encoder / "config.json").read_text())

    for name, spec in model["observation_tokenizers"].items():
        if spec["kwargs"].get("discretize") and config["export"]["inputs"][name]:
            config["export"]["bin_edges"] = bin_edges(spec["kwargs"]).tolist()

    tensors = rearrange(read_parameters(source, step))
    (output / "tokenizer").mkdir(parents=True, exist_ok=True)
    vocabulary = find_folder(text_encoder or tokenizer, TOKENIZER_FILES)
    for file in TOKENIZER_FILES:
        if (vocabulary / file).is_file():
            shutil.copyfile(vocabulary / file, output / "tokenizer" / file)
    shutil.copyfile(source / "dataset_statistics.json", output / "dataset_statistics.json")
    save_file(tensors, output / "model.safetensors")
    (output / "config.json").write_text(json.dumps(config, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint", help="a folder, or a name on Hugging Face")
    parser.add_argument("output", type=Path, help="the folder to write")
    parser.add_argument("--step", type=int, help="the latest by default")
    parser.add_argument(
        "--text-encoder", help="where T5's config and tokenizer are, if not where the config says"
    )
    options = parser.parse_args()
    try:
        source = find_folder(options.checkpoint)
        if options.output.resolve() == source.resolve():
            parser.error("the output must be another folder than the checkpoint's")
        export(source, options.output, options.step, options.text_encoder)
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from error
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
