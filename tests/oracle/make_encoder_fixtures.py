"""Makes tiny tokenizers of BERT's and T5's kinds, into tests/fixtures/text_encoders.

    tools/oracle-python tests/oracle/make_encoder_fixtures.py

They are recorded as in make_sentencepiece_fixtures.py.
"""

import base64
import json
import random
import shutil
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import make_sentencepiece_fixtures as pieces
from make_text_fixtures import (
    PINNED,
    Json,
    added_token,
    awkward_texts,
    check_versions,
    compact,
    splitting,
    write_cases,
)
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "text_encoders"
TEXTS = 50

# Capitals whose small letters are odd, characters that changed class after Unicode 8, the edges of
# the Han blocks, graphemes on either side of six bytes, and words of 100 and 101 characters.
HARD = [
    *["\u0130stanbul \u03a3\u039f\u03a3 \u1e9e\u023a \ua7cb\U00010d50 \U00016ea0", "a\ufffdb\x00c"],
    *["a\u1734b\u1885c\U0001171ed\u07fde\u0890f\u08e2g", "a\u166db\U000111c9c\u2e43d\u061de$f^g"],
    *["a\u4dbfb\u4dc0c\U0002b820d\U0002b920e\uf900f\ue000g", "don't stop, it 's \xc9T\xc9 !"],
    *[
        "\uff15\u0301 \ufb01\u0301\u0301 \xb2\u0301\u0301 \xa0\u0301",
        "e\u0301\u0323 e\u0301",
        "\x04",
    ],
    *["a\r\nb \r \u2581c\u2581 \u2581", "\u200d\xb2\u200d \u1100\u1161", "a" * 100, "a" * 101],
]


def word_pieces() -> list[str]:
    """The commonest starts and insides of words. A trainer's choice would vary from run to run."""
    counts: Counter[str] = Counter()
    for text in awkward_texts(0, 300) + HARD[:-2] * 30:
        folded = normalizers.BertNormalizer().normalize_str(text)
        for word in text.split() + folded.split():
            for start in range(len(word)):
                prefix = "##" if start else ""
                counts.update(prefix + word[start : start + length] for length in (1, 1, 1, 2, 4))

    common = [piece for piece, _ in counts.most_common(420) if "\0" not in piece]
    return list(dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", "n't", *common]))


def bert_files(tokens: list[str]) -> dict[str, Json]:
    tokenizer = Tokenizer(models.WordPiece({token: number for number, token in enumerate(tokens)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(tokens[:5])
    plain = json.loads(tokenizer.to_str())

    steps = {"clean_text": False, "handle_chinese_chars": False, "strip_accents": False}
    vocabulary = {key.replace("##", "@"): number for key, number in plain["model"]["vocab"].items()}
    options = {"continuing_subword_prefix": "@", "max_input_chars_per_word": 9}
    return {
        "bert": {
            **plain,
            "added_tokens": [*plain["added_tokens"], added_token("Caf\xe9", "normalized")],
        },
        "bert_auto": plain,
        "bert_options": {
            **plain,
            "normalizer": {**plain["normalizer"], **steps},
            "model": {**plain["model"], **options, "vocab": vocabulary},
            "decoder": {"type": "WordPiece", "prefix": "@", "cleanup": False},
        },
    }


def map_rules() -> str:
    """A little of NFKC, whose whole map has 240 kB, and keys that start with other keys."""
    sources = ["\xb2", "\xbd", "\u2167", "\uff15", "\ufb01", "\ufdfa", "e\u0301", "\u1100\u1161"]
    rules = {source: unicodedata.normalize("NFKC", source) for source in sources}
    rules |= dict.fromkeys("\t\n\r\xa0\u200b\u200d\u3000\u2581", " ") | dict.fromkeys(
        "\x04\x7f", ""
    )
    rules |= {"e\u0301\u0323": "E", "\xb2\u0301": "two", "--": "-"}

    def spelled(text: str) -> str:
        return " ".join(f"{ord(character):X}" for character in text)

    return "".join(f"{spelled(source)}\t{spelled(result)}\n" for source, result in rules.items())


def train(**options: Any) -> Any:
    with tempfile.NamedTemporaryFile("w") as rules:
        print(map_rules(), end="", file=rules, flush=True)
        settings = {
            **{"model_type": "unigram", "vocab_size": 200, "normalization_rule_tsv": rules.name},
            **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "byte_fallback": False},
            **{"remove_extra_whitespaces": True, "split_by_whitespace": True},
        }
        model = pieces.train(**settings | options)
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    return model


def with_near_ties(model: Any) -> Any:
    """Many paths then differ only by how their sums are rounded."""
    generator = random.Random(6)
    for piece in model.pieces:
        if piece.type == pieces.NORMAL:
            piece.score = -1.1 * len(piece.piece)
            piece.type = pieces.UNUSED if generator.random() < 0.05 else piece.type
    return model


def unigram_file(model: Any) -> Json:
    scores = [(piece.piece, piece.score) for piece in model.pieces]
    tokenizer = Tokenizer(models.Unigram(scores, 2, model.trainer_spec.byte_fallback))
    tokenizer.post_processor = processors.TemplateProcessing(
        single="$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer.decoder = decoders.Metaspace()
    if model.trainer_spec.byte_fallback:
        tokenizer.decoder = decoders.Sequence(
            [decoders.Replace(pieces.MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
        )
    tokenizer.add_special_tokens(["<pad>", "</s>", "<unk>"])

    coded = base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()
    return {
        **json.loads(tokenizer.to_str()),
        **splitting({"type": "WhitespaceSplit"}, pieces.metaspace("always", True)),
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": coded},
    }


def t5_files(t5: Any, with_bytes: Any) -> dict[str, Json]:
    plain = unigram_file(t5)
    squeeze = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
    flan = {"type": "Sequence", "normalizers": [plain["normalizer"], squeeze]}
    return {
        "t5": {**plain, "model": {k: v for k, v in plain["model"].items() if k != "type"}},
        "t5_auto": {**plain, "normalizer": flan, "pre_tokenizer": pieces.metaspace("always", True)},
        "t5_bytes": {**unigram_file(with_bytes), "pre_tokenizer": pieces.metaspace("first", False)},
    }


def write(name: str, file: str, content: bytes, settings: Json | None = None) -> Path:
    folder = FIXTURES / name
    folder.mkdir(parents=True)
    (folder / file).write_bytes(content)
    if settings:
        (folder / "tokenizer_config.json").write_text(compact(settings) + "\n")
    return folder


def main() -> None:
    check_versions({**PINNED, "sentencepiece": "0.2.1"})
    shutil.rmtree(FIXTURES, ignore_errors=True)
    hard = [{"text": text} for text in HARD]

    tokens, t5 = word_pieces(), train()
    with_bytes = train(byte_fallback=True, remove_extra_whitespaces=False, vocab_size=450, bos_id=3)
    settings = {
        "bert_auto": {"tokenizer_class": "BertTokenizer", "do_lower_case": False},
        "t5_auto": {"tokenizer_class": "T5Tokenizer", "extra_ids": 0},
    }
    for name, whole in (bert_files(tokens) | t5_files(t5, with_bytes)).items():
        content = (compact(whole) + "\n").encode()
        write_cases(write(name, "tokenizer.json", content, settings.get(name)), TEXTS, hard)

    lines = "".join(f"{token}\n" for token in tokens).encode()
    accents = {**settings["bert_auto"], "strip_accents": True}
    write_cases(write("bert_list", "vocab.txt", lines, accents), TEXTS, hard)

    sentinels = {**settings["t5_auto"], "extra_ids": 3}
    folder = write("t5_configured", "spiece.model", t5.SerializeToString(), sentinels)
    write_cases(folder, TEXTS, hard)

    bare = {
        "t5_pieces": t5,
        "ties": with_near_ties(with_bytes),
        "mapped": train(model_type="bpe", bos_id=3),
    }
    for name, model in bare.items():
        folder = write(name, "spiece.model", model.SerializeToString())
        pieces.record_pieces(folder, model, TEXTS, hard)


if __name__ == "__main__":
    main()
