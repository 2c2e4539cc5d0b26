"""Trains tiny tokenizers, and records the ids that `tokenizers` gives, into tests/fixtures/text.

    tools/oracle-python tests/oracle/make_text_fixtures.py

Each folder holds a tokenizer.json and a cases.json. One that also holds a tokenizer_config.json
has the ids of transformers' AutoTokenizer.
"""

import json
import random
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

PINNED = {"tokenizers": "0.22.2", "transformers": "5.5.4"}
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "text"

Json = dict[str, Any]

WORDS = ["pick", "up", "the", "red", "cube", "place", "it", "box", "Stack", "BLUE", "aaa", "abab"]
SPACES = [" ", " ", "  ", "   ", "\t", "\n", "\n\n", "\r\n", " \n ", "\x0b", "\x1c", "\x85", "\xa0"]
RARE_SPACES = ["\u180e", "\u2003", "\u200b", "\u2028", "\u3000", "\ufeff"]
NUMERALS = ["1", "22", "333", "2024", "3.14159", "\xb2", "\xbd", "\u0663\u0664", "\u2167", "\uff15"]
MARKS = ["'s", "'S", "'ll", "'RE", "'\u017f", "'", ".", "...", "-", "--", "_", "?!", "<", "|>"]
CONTROLS = ["\x00", "\x04", "\x04\x06", "\x7f", "\xad", "\U000e0001", "\U0010ffff"]
SCRIPTS = ["caf\xe9", "\u65b9\u5757", "\u043a\u0443\u0431", "\u0915\u093f", "\U0001f916", "\u24b6"]
COMPOSITIONS = [
    *["e\u0301", "\u0301\u0323", "a\u0307\u0323\u0327", "\u212b", "\u0958", "\u0344", "\U0001d160"],
    *["\ufb01", "\ufdfa", "\u1100\u1161\u11a8", "\uac00\u11a7", "\uac01", "\u200d", "\u09c7\u09be"],
]
# Letters, numerals and marks from after Unicode 9, on which libraries disagree.
RECENT = [
    *["\u1c89", "\U00011f04", "\U0002ebf0", "\U00010d41", "\U00011de1", "\u0897", "\U0001fae9"],
    *["a\u1df9\u0301", "\u0301\u1df9", "\U00011935\U00011930", "\U00011938", "\u32ff"],
]
GROUPS = [RECENT, WORDS, WORDS, SPACES, SPACES, RARE_SPACES, NUMERALS, MARKS, CONTROLS, SCRIPTS]
TASKS = ["", " ", "pick up the red cube\n", "place it in box  2\n", "stack 12 blocks \xb2"]

LETTER_RUNS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BEHAVIORS = {
    "isolated": "Isolated",
    "removed": "Removed",
    "contiguous": "Contiguous",
    "previous": "MergedWithPrevious",
    "next": "MergedWithNext",
}


def check_versions(pinned: dict[str, str]) -> None:
    for package, wanted in pinned.items():
        if version(package) != wanted:
            sys.exit(f"this needs {package} {wanted}, not {version(package)}")


def awkward_texts(seed: int, count: int, tokens: Sequence[str] = ()) -> list[str]:
    """Fragments that tokenizers treat specially, in every order. `tokens` are mixed in."""
    generator = random.Random(seed)
    groups = [*GROUPS, COMPOSITIONS, *([tokens] * 3 if tokens else [])]
    return [
        "".join(generator.choice(generator.choice(groups)) for _ in range(generator.randint(1, 14)))
        for _ in range(count)
    ]


def decoded(tokenizer: Tokenizer, ids: list[int]) -> str:
    text: str = tokenizer.decode(ids, skip_special_tokens=False)
    return text


def is_high_byte(tokenizer: Tokenizer, number: int) -> bool:
    return re.fullmatch("<0x[89A-F].>", tokenizer.id_to_token(number) or "") is not None


def starts_oddly(tokenizer: Tokenizer, ids: list[int]) -> bool:
    """WordPiece's decoder spares a first token its prefix, and Metaspace's takes all its marks."""
    first = next((token for token in map(tokenizer.id_to_token, ids) if token), "")
    if isinstance(tokenizer.decoder, decoders.WordPiece):
        return first.startswith(tokenizer.decoder.prefix)
    return isinstance(tokenizer.decoder, decoders.Metaspace) and "\u2581" in first[1:]


def record(tokenizer: Tokenizer, text: str, generator: random.Random) -> Json:
    """`typed` flags the whole text, and `decoded` is left out where it is the text."""
    special = generator.random() < 0.7
    case: Json = {"text": text, "special": special}
    tokenizer.encode_special_tokens = generator.random() < 0.25
    if tokenizer.encode_special_tokens:
        case["typed"] = True

    tokenizer.no_truncation()
    ids = whole = tokenizer.encode(text, add_special_tokens=special).ids
    if generator.random() < 0.25:
        limit = max(1, tokenizer.num_special_tokens_to_add(False)) + generator.randrange(12)
        left = generator.random() < 0.5
        tokenizer.enable_truncation(limit, direction="left" if left else "right")
        ids = tokenizer.encode(text, add_special_tokens=special).ids
        case |= {"limit": limit, "left": left, "dropped": len(whole) - len(ids)}

    # Where truncation cuts a run of byte tokens, `tokenizers` gives up on all of the run.
    back = decoded(tokenizer, ids)
    is_cut = "\ufffd" in back and any(is_high_byte(tokenizer, number) for number in ids)
    if is_cut or starts_oddly(tokenizer, ids):
        case["is_lossy"] = True
    elif back != text:
        case["decoded"] = back
    return {**case, "ids": ids}


def record_jumbles(tokenizer: Tokenizer, size: int, count: int) -> list[Json]:
    """Ids in no order, which cut characters anywhere. Two of the choices have no token."""
    ids = random.Random(4).sample(range(size + 2), min(count, size + 2))
    ids = [number for number in ids if not is_high_byte(tokenizer, number)]
    runs = [ids[start : start + 20] for start in range(0, len(ids), 20)]
    runs = [run for run in runs if not starts_oddly(tokenizer, run)]
    return [{"decoded": decoded(tokenizer, run), "ids": run} for run in runs]


def write_cases(folder: Path, count: int, more: Sequence[Json] = (), jumbled: int = 60) -> None:
    """Records the tokenizer in `folder`. Each of `more` has a text, and may have its ids."""
    if (folder / "tokenizer_config.json").exists():
        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    else:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    by_id = dict(sorted(tokenizer.get_added_tokens_decoder().items()))
    added = [token.content for token in by_id.values()]
    texts = TASKS + awkward_texts(1, count, added + [token[:-1] for token in added[:2]])
    texts += [case["text"] for case in more if "ids" not in case]
    generator = random.Random(2)
    size = max(tokenizer.get_vocab().values()) + 1
    cases = [record(tokenizer, text, generator) for text in texts]
    cases += [case for case in more if "ids" in case] + record_jumbles(tokenizer, size, jumbled)

    spellings = [token for token in [*added, "a", "\u0120"] if "\0" not in token]
    spellings = [token for token in spellings if tokenizer.token_to_id(token) is not None]
    head = {
        "size": size,
        "special": [number for number, token in by_id.items() if token.special],
        "tokens": {token: tokenizer.token_to_id(token) for token in spellings},
    }
    save_cases(folder, head, cases)


def save_cases(folder: Path, head: Json, cases: Sequence[Json]) -> None:
    lines = ",\n".join(map(compact, cases))
    (folder / "cases.json").write_text(f'{compact(head)[:-1]},"cases":[\n{lines}\n]}}\n')


def compact(value: Json) -> str:
    """Without escapes, as json-c 0.16 misreads those of some characters, such as U+1D800."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def train() -> Json:
    """Trains on whole texts, so that merges cross the edges of words and expose a bad cut."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=700,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(awkward_texts(0, 3000), trainer)
    trained: Json = json.loads(tokenizer.to_str())
    return trained


def byte_level(prefix: bool = False, regex: bool = True) -> Json:
    options = {"add_prefix_space": prefix, "trim_offsets": True, "use_regex": regex}
    return {"type": "ByteLevel", **options}


def split(pattern: str, behavior: str, invert: bool = False, kind: str = "Regex") -> Json:
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def digits(individual: bool) -> Json:
    return {"type": "Digits", "individual_digits": individual}


def splitting(*steps: Json) -> Json:
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": list(steps)}}


def normalizing(*forms: str) -> Json:
    return {"normalizer": {"type": "Sequence", "normalizers": [{"type": form} for form in forms]}}


def added_token(content: str, *flags: str) -> Json:
    """The id is wrong on purpose, as `tokenizers` does not read it."""
    names = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    return {"id": 0, "content": content, **{name: name in flags for name in names}}


def template() -> Json:
    start, end = ({"SpecialToken": {"id": name, "type_id": 0}} for name in ("start", "end"))
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    step = {
        "type": "TemplateProcessing",
        "single": [start, first, end],
        "pair": [first, second],
        "special_tokens": {
            "start": {"id": "start", "ids": [0, 1], "tokens": ["<|endoftext|>", "!"]},
            "end": {"id": "end", "ids": [2], "tokens": ['"']},
        },
    }
    return {"post_processor": {"type": "Sequence", "processors": [byte_level(), step]}}


def without_bytes(model: Json, **options: Any) -> Json:
    """Takes the bytes 0x04 and 0x06 out of the vocabulary."""
    missing = {"\u0104", "\u0106"}
    tokens = [token for token in model["vocab"] if missing.isdisjoint(token)]
    merges = [pair for pair in model["merges"] if missing.isdisjoint("".join(pair))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    return {"model": {**model, "vocab": vocabulary, "merges": merges, **options}}


def pipelines(model: Json) -> dict[str, Json]:
    """For each fixture, the fields that replace those of the trained tokenizer."""
    whole = byte_level(regex=False)
    spaced = byte_level(prefix=True, regex=False)
    lines = ["#version: 0.2", *(" ".join(pair) for pair in model["merges"])]
    shuffled = random.Random(3).choices(model["merges"], k=600)
    smol = {**splitting(digits(True), byte_level()), **without_bytes(model)}
    added = [
        *[
            added_token("<a>", "special"),
            added_token("<a><b>"),
            added_token("a><b"),
            added_token(""),
        ],
        *[added_token("<l>", "lstrip"), added_token("<r>", "rstrip"), added_token("\n\n")],
        *[added_token("<lr>", "lstrip", "rstrip", "normalized"), added_token("up", "single_word")],
        *[added_token("\ufb01", "normalized"), added_token("fi", "normalized", "special")],
        *[added_token("e\u0301"), added_token("x<a", "normalized"), added_token("\x00\x00")],
        *[added_token("[a><b]", "special"), added_token("\xe9\u0120"), added_token("\xe9 t")],
    ]

    return {
        "gpt2": {"pre_tokenizer": byte_level(), "model": {**model, "merges": lines}},
        "smol": smol,
        "smol_auto": {**smol, **normalizing("NFKC")},
        "llama": {
            **splitting(split(LETTER_RUNS, "Isolated"), whole),
            **template(),
            "model": {**model, "ignore_merges": True, "merges": model["merges"][:100]},
        },
        "nfc": {"normalizer": {"type": "NFC"}},
        "nfd": normalizing("NFC", "NFD"),
        "nfkc": normalizing("NFKD", "NFC"),
        "nfkd": normalizing("NFKD"),
        "added": {"added_tokens": added, "pre_tokenizer": byte_level(True), **normalizing("NFKC")},
        "unknown": without_bytes(model, unk_token="?"),
        "fused": without_bytes(model, unk_token="?", fuse_unk=True),
        "shuffled": {"model": {**model, "merges": shuffled}},
        "literal": splitting(split(".", "Removed", kind="String"), digits(False), spaced),
        "anchors": splitting(split(r"^\S|[^\S\n]$|\d+(?=\.)", "Isolated"), spaced),
        "groups": splitting(split(r"(?:a|b)+", "Isolated"), spaced),
        "empty_matches": splitting(split(r"[a-e]*", "MergedWithNext"), spaced),
        **{
            name: splitting(split(r"\s", behavior), split(r"\p{L}{1,3}", behavior, True), spaced)
            for name, behavior in BEHAVIORS.items()
        },
    }


def main() -> None:
    check_versions(PINNED)
    shutil.rmtree(FIXTURES, ignore_errors=True)

    trained = train()
    for name, fields in pipelines(trained["model"]).items():
        folder = FIXTURES / name
        folder.mkdir(parents=True)
        (folder / "tokenizer.json").write_text(compact({**trained, **fields}) + "\n")
        if name.endswith("_auto"):
            config = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": False}
            (folder / "tokenizer_config.json").write_text(compact(config) + "\n")
        write_cases(folder, 250 if name == "added" else 100)


if __name__ == "__main__":
    main()
