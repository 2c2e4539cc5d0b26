"""Compares sinew's ids and decoding with those of `tokenizers`, on real vocabularies.

    tools/oracle-python tests/oracle/real_tokenizers.py BUILD_FOLDER [LLAMA_CPP_SOURCE_FOLDER]

Some come from the hub, and the others from llama.cpp's GGUF files. sinew reads each of those as
GGUF and as the equivalent tokenizer.json, and must also give the ids that llama.cpp records.
Llama 2's and Gemma 4's vocabularies are also written as a tokenizer.model, for `sentencepiece`.
"""

import argparse
import importlib
import random
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Any

import llama_cpp
import make_sentencepiece_fixtures as pieces
from huggingface_hub import hf_hub_download
from make_gguf_fixtures import Vocabulary, write_json
from make_text_fixtures import PINNED, Json, check_versions, compact, write_cases
from sentencepiece import sentencepiece_model_pb2

SMOLVLM2 = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
BERT = "google-bert/bert-base-uncased"
T5 = "google-t5/t5-small"
ON_THE_HUB = {
    "gpt2": ("openai-community/gpt2", ["tokenizer.json"]),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", ["tokenizer.json"]),
    "smolvlm": ("HuggingFaceTB/SmolVLM-256M-Instruct", ["tokenizer.json"]),
    "smolvlm2": (SMOLVLM2, ["tokenizer.json"]),
    "smolvlm2_auto": (SMOLVLM2, ["tokenizer.json", "tokenizer_config.json", "config.json"]),
    "bert": (BERT, ["tokenizer.json"]),
    "bert_cased": ("google-bert/bert-base-cased", ["tokenizer.json"]),
    "bert_list": (BERT, ["vocab.txt", "tokenizer_config.json", "config.json"]),
    "t5": (T5, ["tokenizer.json"]),
    "t5_auto": (T5, ["tokenizer.json", "tokenizer_config.json"]),
    "t5_configured": (T5, ["spiece.model", "tokenizer_config.json"]),
    "t5_pieces": (T5, ["spiece.model"]),
    "flan_auto": ("google/flan-t5-small", ["tokenizer.json", "tokenizer_config.json"]),
}
IN_LLAMA_CPP = ["llama-bpe", "qwen2", "qwen35", "gpt-2"]
IN_PIECES = ["llama-spm", "gemma-4"]
EVERY_ID = 1 << 24

# Latin, marks, Greek, Cyrillic, Hebrew, Arabic, Devanagari, Tamil, Thai, Vietnamese, punctuation,
# kana, Han, Hangul and emoji.
BLOCKS = [
    *[(0x20, 0x7F), (0xA0, 0x180), (0x300, 0x370), (0x370, 0x400), (0x400, 0x460), (0x591, 0x5F5)],
    *[(0x600, 0x700), (0x900, 0x980), (0xB80, 0xC00), (0xE01, 0xE5C), (0x1EA0, 0x1F00)],
    *[(0x2000, 0x2070), (0x3041, 0x3100), (0x4E00, 0xA000), (0xAC00, 0xD7A4), (0x1F300, 0x1FB00)],
]


def script_text(generator: random.Random) -> str:
    blocks = generator.sample(BLOCKS, 2)
    text = ""
    for _ in range(generator.randint(1, 10)):
        block = range(*generator.choice(blocks))
        text += "".join(map(chr, generator.choices(block, k=generator.randint(1, 7))))
        text += generator.choice(["", " ", " ", "\n", ", ", " " * generator.randint(2, 70)])
        text += generator.choice(["", "", "", str(generator.getrandbits(generator.randint(1, 40)))])
    return unicodedata.normalize("NFD", text) if generator.random() < 0.3 else text


def varied_texts(count: int) -> list[str]:
    """Words in many scripts, and stretches of this project's code and prose."""
    root = Path(__file__).resolve().parents[2]
    patterns = ["src/text/*.c", "tests/oracle/*.py", "docs/*.md"]
    own = "".join(path.read_text() for pattern in patterns for path in sorted(root.glob(pattern)))
    generator = random.Random(5)
    starts = generator.sample(range(len(own)), count // 2)
    stretches = [own[start : start + generator.randint(1, 300)] for start in starts]
    return stretches + [script_text(generator) for _ in range(count - len(stretches))]


def repeats() -> list[str]:
    """A unigram model can spell a run with the same pieces in several orders, which tie."""
    starts, units = ["", "a", "(", "Q"], [*"01.-*!amol", "ha", "10"]
    return [
        " ".join(start + unit * count for count in range(2, 15))
        for start in starts
        for unit in units
    ]


def unicode_sweep() -> list[str]:
    """Each code point of the planes in use, where its category and its combining class show."""
    planes = [*range(0xD800), *range(0xF900, 0x33500), *range(0xE0000, 0xE0200)]
    probes = [f"{chr(point)}'s e{chr(point)}\u0323  {chr(point)}" for point in planes]
    return ["".join(probes[start : start + 64]) for start in range(0, len(probes), 64)]


def read_vocabulary(path: Path) -> Vocabulary:
    fields = importlib.import_module("gguf").GGUFReader(path).fields
    keys = ["pre", "tokens", "token_type", "merges", "bos_token_id"]
    family, tokens, types, merges, start = (fields[f"tokenizer.ggml.{k}"].contents() for k in keys)
    return Vocabulary(family, tokens, types, merges, [start] if family == "llama-bpe" else [], [])


def recorded_cases(path: Path, composes: bool) -> list[Json]:
    """llama.cpp has no normaliser, so its ids do not hold for a text that one would change."""
    border = "\n__ggml_vocab_test__\n"
    texts = Path(f"{path}.inp").read_bytes().decode().removesuffix(border).split(border)
    lines = Path(f"{path}.out").read_text().splitlines()
    return [
        {"text": text, "special": False, "ids": [int(word) for word in line.split()]}
        for text, line in zip(texts, lines, strict=True)
        if not composes or unicodedata.is_normalized("NFC", text)
    ]


def prepare(name: str, folder: Path, source: Path) -> list[Json]:
    """Puts the tokenizer's files in `folder`, and returns any cases that come with it."""
    if name in ON_THE_HUB:
        repository, files = ON_THE_HUB[name]
        for file in files:
            shutil.copyfile(hf_hub_download(repository, file), folder / file)
        return []

    path = source / "models" / f"ggml-vocab-{name}.gguf"
    shutil.copyfile(path, folder / "tokenizer.gguf")
    write_json(read_vocabulary(path), folder)
    return recorded_cases(path, composes=name.startswith("qwen"))


def read_pieces(path: Path) -> tuple[Any, list[tuple[str, str]] | None]:
    """Gemma 4's file has merges, and its scores are all alike. Its ids are in the merges' order,
    and its user-defined tokens were special before they were converted."""
    fields = importlib.import_module("gguf").GGUFReader(path).fields
    keys = ["tokens", "scores", "token_type"]
    tokens, scores, types = (fields[f"tokenizer.ggml.{key}"].contents() for key in keys)
    lines = fields.get("tokenizer.ggml.merges")
    merges = [tuple(line.split(" ")) for line in lines.contents()] if lines else None

    model = sentencepiece_model_pb2.ModelProto()
    for number, (token, score, kind) in enumerate(zip(tokens, scores, types, strict=True)):
        kind = pieces.UNKNOWN if token == "<unk>" else kind
        kind = pieces.CONTROL if merges and kind == pieces.USER_DEFINED else kind
        model.pieces.add(piece=token, score=-number if merges else score, type=kind)
    model.trainer_spec.model_type = pieces.BPE
    model.trainer_spec.byte_fallback = True
    model.trainer_spec.bos_piece = "<bos>" if merges else "<s>"
    model.normalizer_spec.add_dummy_prefix = not merges
    model.normalizer_spec.remove_extra_whitespaces = False
    return model, merges


def write_pieces(path: Path, folder: Path, count: int, texts: list[Json]) -> None:
    model, merges = read_pieces(path)
    recorded = recorded_cases(path, composes=False)
    folder.mkdir()
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    if not merges:
        shutil.copyfile(path, folder / "tokenizer.gguf")
    pieces.record_pieces(folder, model, count, texts + ([] if merges else recorded))

    whole = pieces.as_json(model, merges)
    forms = {"json": whole | pieces.opening(2)} if merges else pieces.llama_forms(whole)
    for form, file in forms.items():
        other = folder.with_name(f"{folder.name}-{form}")
        other.mkdir()
        (other / "tokenizer.json").write_text(compact(file))
        if merges:
            shutil.copyfile(path, other / "tokenizer.gguf")
        write_cases(other, count, texts + (recorded if merges else []), EVERY_ID)


def main() -> None:
    names = [*ON_THE_HUB, *IN_LLAMA_CPP, *IN_PIECES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("source", type=Path, nargs="?", help="downloaded if it is not given")
    parser.add_argument("--texts", type=int, default=10000, help="for each tokenizer")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()

    check_versions(PINNED)
    test = arguments.build / "tests" / "test_token_ids"
    if not test.is_file():
        sys.exit(f"{test} is missing; build the tests first")
    source = arguments.source or llama_cpp.source()
    sys.path.append(str(source / "gguf-py"))

    awkward = arguments.texts // 2
    varied = varied_texts(arguments.texts - awkward)
    texts = [{"text": text} for text in varied + repeats() + unicode_sweep()]
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.only:
            folder = Path(temporary, name)
            if name in IN_PIECES:
                write_pieces(source / "models" / f"ggml-vocab-{name}.gguf", folder, awkward, texts)
                continue

            folder.mkdir()
            more = texts + prepare(name, folder, source)
            if name == "t5_pieces":
                content = (folder / "spiece.model").read_bytes()
                model = sentencepiece_model_pb2.ModelProto.FromString(content)
                pieces.record_pieces(folder, model, awkward, more)
            else:
                write_cases(folder, awkward, more, EVERY_ID)

        sys.exit(subprocess.run([test, temporary], check=False).returncode)


if __name__ == "__main__":
    main()
