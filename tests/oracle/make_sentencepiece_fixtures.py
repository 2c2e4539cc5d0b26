"""Trains tiny tokenizers in SentencePiece's style, into tests/fixtures/sentencepiece.

    tools/oracle-python tests/oracle/make_sentencepiece_fixtures.py

A folder with a tokenizer.json, or with a tokenizer_config.json, is recorded as in
make_text_fixtures.py. Any other has the ids that `sentencepiece` gives.
"""

import io
import json
import random
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece
from llama_cpp import source_module
from make_gguf_fixtures import finish
from make_text_fixtures import (
    PINNED,
    TASKS,
    Json,
    added_token,
    awkward_texts,
    check_versions,
    compact,
    digits,
    save_cases,
    split,
    splitting,
    template,
    write_cases,
)
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer, decoders, models, processors
from transformers.tokenization_utils_base import generate_merges

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "sentencepiece"
MARK = "\u2581"
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
BPE = 2
TEXTS = 90

GEMMA_OPTIONS: Json = {
    **{"pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3},
    **{"bos_piece": "<bos>", "eos_piece": "<eos>", "add_dummy_prefix": False},
    "user_defined_symbols": ["<mask>", "\n", "\n\n", MARK * 2, MARK * 3, "<loc0001>", "up"],
}
REPLACE = {"type": "Replace", "pattern": {"String": " "}, "content": MARK}


def train(**options: Any) -> Any:
    """Merges cross the edges of words, so that a bad cut shows."""
    settings = {
        **{"model_type": "bpe", "vocab_size": 520, "character_coverage": 0.98, "minloglevel": 2},
        **{"normalization_rule_name": "identity", "remove_extra_whitespaces": False},
        **{"split_by_whitespace": False, "split_by_unicode_script": False, "num_threads": 1},
        **{"byte_fallback": True, "split_by_number": False},
        **options,
    }
    file = io.BytesIO()
    texts = iter(awkward_texts(0, 3000))
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=texts, model_writer=file, **settings)
    return sentencepiece_model_pb2.ModelProto.FromString(file.getvalue())


def with_ties(model: Any) -> Any:
    """Scores come in no order and are often equal, and two characters are only parts of pieces."""
    generator = random.Random(6)
    for piece in model.pieces:
        piece.score = generator.randrange(-3, 3)
        if piece.piece in ("c", "e"):
            piece.piece, piece.type = f"<unused {piece.piece}>", UNUSED
    return model


def record_pieces(folder: Path, model: Any, count: int, more: Sequence[Json] = ()) -> None:
    """As write_cases. Beside a GGUF file, whose reader finds them, no text has a control piece."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    kinds = [piece.type for piece in model.pieces]
    special = [number for number, kind in enumerate(kinds) if kind in (UNKNOWN, CONTROL)]
    chosen = [number for number, kind in enumerate(kinds) if kind == USER_DEFINED]
    chosen += [] if (folder / "tokenizer.gguf").exists() else special
    tokens = [model.pieces[number].piece for number in chosen]

    texts = TASKS + awkward_texts(1, count, [*tokens, MARK, " " * 40])
    barred = [model.pieces[number].piece for number in special if number not in chosen]
    given = [case["text"] for case in more if "ids" not in case]
    texts += [text for text in given if not any(piece in text for piece in barred)]
    cases = [case for case in more if "ids" in case]
    for index, text in enumerate(texts):
        framing = "add_bos" if processor.bos_id() >= 0 else "add_eos"
        ids = processor.encode(text, **{framing: index % 4 == 0})
        case = {"text": text, "special": index % 4 == 0, "ids": ids}
        if set(ids) & set(special):
            case["is_lossy"] = True
        elif (back := processor.decode(ids)) != text:
            case["decoded"] = back
        cases.append(case)

    known = {token: processor.piece_to_id(token) for token in [*tokens, "a"]}
    save_cases(folder, {"size": len(kinds), "special": special, "tokens": known}, cases)


def write_gguf(model: Any, folder: Path, merges: Sequence[Sequence[str]] = ()) -> None:
    """With merges, it is of Gemma 4's kind."""
    kind = "gemma4" if merges else "llama"
    writer = source_module("gguf").GGUFWriter(folder / "tokenizer.gguf", kind)
    writer.add_tokenizer_model(kind)
    if merges:
        writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_token_list([piece.piece for piece in model.pieces])
    writer.add_token_scores([piece.score for piece in model.pieces])
    writer.add_token_types([piece.type for piece in model.pieces])
    writer.add_bos_token_id(model.trainer_spec.bos_id)
    finish(writer)


def as_json(model: Any, merges: list[tuple[str, str]] | None = None) -> Json:
    """In the form of Gemma's tokenizer.json."""
    vocabulary = {piece.piece: number for number, piece in enumerate(model.pieces)}
    merges = merges or generate_merges(vocabulary, {p.piece: p.score for p in model.pieces})
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps)

    added = [
        added_token(piece.piece, *([] if piece.type == USER_DEFINED else ["special"]))
        for piece in model.pieces
        if piece.type in (UNKNOWN, CONTROL, USER_DEFINED)
    ]
    stages = {
        "normalizer": REPLACE,
        "pre_tokenizer": split(" ", "MergedWithPrevious", kind="String"),
    }
    return {**json.loads(tokenizer.to_str()), **stages, "added_tokens": added}


def opening(number: int) -> Json:
    """A post-processor that puts this token first."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.post_processor = processors.TemplateProcessing(
        single="start $A", special_tokens=[("start", number)]
    )
    return {"post_processor": json.loads(tokenizer.to_str())["post_processor"]}


def metaspace(scheme: str, cuts: bool) -> Json:
    return {"type": "Metaspace", "replacement": MARK, "prepend_scheme": scheme, "split": cuts}


def llama_forms(plain: Json) -> dict[str, Json]:
    """The older and the newer form of Llama 2's tokenizer.json."""
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    decoder = {"type": "Sequence", "decoders": [*plain["decoder"]["decoders"], strip]}
    steps = [{"type": "Prepend", "prepend": MARK}, REPLACE]
    old = {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": None}
    new = {"normalizer": None, "pre_tokenizer": metaspace("first", False)}
    return {
        "prepended": {**plain, **old, "decoder": decoder},
        "first": {**plain, **new, "decoder": decoder},
    }


def json_files(gemma: Json, llama: Json) -> dict[str, Json]:
    forms = llama_forms(llama)
    more = [added_token("<n>", "normalized", "special"), added_token("<r>", "rstrip")]
    more += [added_token("red cube", "normalized")]
    files = {
        name: {**form, "added_tokens": form["added_tokens"] + more} for name, form in forms.items()
    }

    few = {key.replace("<0xE", "<no"): number for key, number in llama["model"]["vocab"].items()}
    cutting = {
        "normalizer": {"type": "NFKC"},
        **splitting(digits(False), metaspace("always", True)),
    }
    lacking = {**llama["model"], "vocab": few, "fuse_unk": False, "ignore_merges": True}
    return {
        **files,
        "gemma_json": {**gemma, **template()},
        "gemma4": {**gemma, **opening(GEMMA_OPTIONS["bos_id"])},
        "gemma_auto": {**gemma, **cutting},
        "cut": {**files["first"], **cutting},
        "few_bytes": {**files["prepended"], "model": lacking},
    }


def new_folder(name: str, settings: Json | None = None) -> Path:
    folder = FIXTURES / name
    folder.mkdir(parents=True)
    if settings:
        (folder / "tokenizer_config.json").write_text(compact(settings) + "\n")
    return folder


def main() -> None:
    check_versions({**PINNED, "sentencepiece": "0.2.1"})
    shutil.rmtree(FIXTURES, ignore_errors=True)

    gemma, llama = train(**GEMMA_OPTIONS), train()
    squeezed = train(byte_fallback=False, remove_extra_whitespaces=True, vocab_size=260)
    bare = {"gemma": gemma, "llama": llama, "squeezed": squeezed, "ties": with_ties(train())}
    for name, model in bare.items():
        folder = new_folder(name)
        (folder / "tokenizer.model").write_bytes(model.SerializeToString())
        if name == "llama":
            write_gguf(model, folder)
        record_pieces(folder, model, TEXTS)

    table = {
        "2": added_token("</s>", "special", "rstrip"),
        "520": added_token("<|end|>", "special"),
    }
    table = {key: {k: v for k, v in token.items() if k != "id"} for key, token in table.items()}
    settings = {"tokenizer_class": "LlamaTokenizer", "legacy": False, "added_tokens_decoder": table}
    folder = new_folder("configured", {**settings, "add_bos_token": False, "add_eos_token": True})
    (folder / "tokenizer.model").write_bytes(llama.SerializeToString())
    write_cases(folder, TEXTS)

    for name, whole in json_files(as_json(gemma), as_json(llama)).items():
        is_auto = name.endswith("_auto")
        settings = {"tokenizer_class": "GemmaTokenizer", "mask_token": None}
        folder = new_folder(name, settings if is_auto else None)
        (folder / "tokenizer.json").write_text(compact(whole) + "\n")
        if name == "gemma4":
            write_gguf(gemma, folder, whole["model"]["merges"])
        write_cases(folder, TEXTS)


if __name__ == "__main__":
    main()
