"""Language models and tokenizers give the program's answers."""

import gc
import json
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import sinew
from package_support import CALLER, FIXTURES, IMAGE, TIMEOUT, program, same_bytes, save_image

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("weather", "lift")]
QUESTION = "How warm is Oslo?"
SIGHTED = FIXTURES / "language" / "smolvlm"


@pytest.fixture
def model() -> sinew.LanguageModel:
    return sinew.LanguageModel(CALLER, threads=1)


def ask(folder: Path, prompt: str, *flags: object) -> Any:
    return program("ask", folder, "--threads=1", "--prompt", prompt, "--max-tokens=12", *flags)


def agrees(answer: sinew.Answer, shown: Any) -> bool:
    own = (answer.text, answer.tokens, answer.prompt_tokens, answer.ending)
    return own == (shown["text"], shown["ids"], shown["prompt_ids"], shown["ending"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temperature": 3, "seed": 5},
        {"top_k": 20, "seed": 1},
        {"temperature": 3, "top_p": 0},
        {"temperature": 2, "top_p": 0.9, "min_p": 0.01},
        {"repetition_penalty": 3, "presence_penalty": 2, "frequency_penalty": 1},
    ],
)
def test_sampling(options: Any, checkpoint: Callable[[str], Path]) -> None:
    folder = checkpoint("language/llama")
    answer = sinew.LanguageModel(folder, threads=1).chat(QUESTION, max_tokens=12, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert agrees(answer, ask(folder, QUESTION, *flags))


def test_pictures(tmp_path: Path) -> None:
    folder, tower = SIGHTED / "model.gguf", SIGHTED / "mmproj.gguf"
    image = IMAGE[:40]
    shown = ask(
        folder, "What?", "--mmproj", tower, "--image", save_image(image, tmp_path / "a.png")
    )
    model = sinew.LanguageModel(folder, mmproj=tower, threads=1)

    typed = [{"type": "image", "image": image}, {"type": "text", "text": "What?"}]
    for content in ([image, "What?"], typed):
        assert agrees(model.chat([{"role": "user", "content": content}], max_tokens=12), shown)
    swapped = image[..., ::-1].copy()
    answer = model.chat("What?", pictures=[swapped], bgr=True, max_tokens=12)
    assert agrees(answer, shown)

    model.reset()
    pieces = model.chat_stream("What?", pictures=[swapped], bgr=True, max_tokens=12)
    swapped[:] = 0
    assert "".join(pieces) == answer.text

    flags = ["--mmproj", tower, "--image", tmp_path / "a.png", "--raw"]
    raw = model.complete("<image>It", pictures=[image], max_tokens=12)
    assert agrees(raw, ask(folder, "<image>It", *flags))
    with pytest.raises(sinew.Error, match="as bytes"):
        model.chat("What?", pictures=[image / 255])


def test_tools_and_reasoning_make_the_whole_trip(model: sinew.LanguageModel) -> None:
    calls: list[sinew.ToolCall] = []
    thoughts: list[str] = []
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    first = model.chat(
        messages, tools=TOOLS, on_tool_call=calls.append, on_reasoning=thoughts.append
    )
    assert calls == [*first.tool_calls] == [sinew.ToolCall("weather", {"city": "Oslo"})]
    assert "".join(thoughts) == first.reasoning == "I need weather."
    assert first.ending == "tool_calls"

    messages += [first.message, {"role": "tool", "content": "17"}]
    pieces: list[str] = []
    second = model.chat(messages, tools=json.dumps(TOOLS), on_text=pieces.append)
    assert second.text.startswith("Oslo has 17") and second.text.endswith("\U0001f916")
    assert "".join(pieces) == second.text and second.cached_token_count > len(first.prompt_tokens)

    model.reset()
    assert model.chat(messages, tools=TOOLS).cached_token_count == 0
    assert model.chat(QUESTION, tools=TOOLS, thinking=False).reasoning == ""


def test_templates(tmp_path: Path) -> None:
    (tmp_path / "own.jinja").write_text("{{ greeting }}{{ messages[0].content }}")
    model = sinew.LanguageModel(CALLER, threads=1, chat_template=tmp_path / "own.jinja")
    answer = model.chat("b", template_variables={"greeting": "é"}, max_tokens=1)
    assert sinew.Tokenizer(CALLER).decode(answer.prompt_tokens) == "éb"


def test_endings(model: sinew.LanguageModel) -> None:
    whole = model.chat("hi")
    assert (whole.text, whole.ending) == ("I have no tools.", "stop_token")
    assert model.chat("hi", stop_texts=" no").text == "I have"
    assert model.chat("hi", stop_tokens=whole.tokens[1:2]).text == "I"
    assert model.complete(whole.prompt_tokens, max_tokens=2).text == "I have"

    cut = model.chat("hi", on_text=lambda text: text != " have")
    assert (cut.text, cut.ending) == ("I have", "cancelled")
    small = sinew.LanguageModel(model, context_length=len(whole.prompt_tokens) + 2)
    with pytest.warns(sinew.SinewWarning, match="the context is full"):
        assert small.chat("hi").ending == "full_context"


def test_logits(model: sinew.LanguageModel, tmp_path: Path) -> None:
    rows: list[Any] = []
    chosen: list[tuple[int, Any]] = []
    answer = model.chat(
        "hi", on_logits=rows.append, on_token=lambda x, logits: chosen.append((x, logits.argmax()))
    )
    ask(CALLER, "hi", "--logits", tmp_path / "logits.npy")
    assert same_bytes(np.stack(rows), np.load(tmp_path / "logits.npy"))
    assert chosen == list(zip(answer.tokens, answer.tokens, strict=True))
    assert model.chat("hi", forced_tokens=[40, 41]).tokens == [40, 41]


def test_chat_stream(model: sinew.LanguageModel) -> None:
    stream = model.chat_stream("hi")
    assert next(stream) == "I"
    assert model.chat(QUESTION, tools=TOOLS).tool_calls
    assert list(stream) == [" have", " no", " tools", "."]
    assert stream.answer.text == "I have no tools."

    with pytest.raises(ZeroDivisionError):
        list(model.chat_stream("hi", on_token=lambda *_: 1 / 0))


@pytest.mark.parametrize("is_dropped", [False, True])
def test_an_unwanted_stream_stops(model: sinew.LanguageModel, is_dropped: bool) -> None:
    unwanted = threading.Event()
    pieces: list[str] = []

    def linger(text: str) -> None:
        pieces.append(text)
        unwanted.wait(TIMEOUT)

    stream = model.chat_stream("hi", on_text=linger)
    next(stream)
    if is_dropped:
        del stream
        gc.collect()
    else:
        stream.close()
    unwanted.set()
    assert model.chat("hi").text == "I have no tools."
    assert pieces == ["I"]


@pytest.mark.parametrize(
    ("messages", "options", "message"),
    [
        ([], {}, "no message"),
        ([{"content": "hi"}], {}, "role"),
        ([{"role": "user", "text": "hi"}], {}, "no key 'text'"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], {}, "a part must be"),
        ([{"role": "user", "content": "hi"}], {"pictures": [IMAGE]}, "belong in their content"),
        ("hi", {"pictures": [IMAGE]}, "picture"),
        ("hi", {"max_tokens": 0}, "at least 1"),
        ("hi", {"temperature": -1}, "temperature"),
        ("hi", {"tools": [print]}, "cannot be written as JSON"),
    ],
)
def test_refusals(model: sinew.LanguageModel, messages: Any, options: Any, message: str) -> None:
    with pytest.raises(sinew.Error, match=message):
        model.chat(messages, **options)


def test_tokenizer(tmp_path: Path) -> None:
    text = "Oslo\0 <|im_end|> \U0001f916"
    (tmp_path / "text").write_text(text, encoding="utf-8")
    tokenizer = pickle.loads(pickle.dumps(sinew.Tokenizer(CALLER)))
    ids = tokenizer.encode(text)
    assert ids == program("tokenize", CALLER, "--file", tmp_path / "text")["ids"]
    assert tokenizer.decode(ids) == text
    assert (tokenizer.token_bytes(ids[-1]), tokenizer.token_bytes(-1)) == (b"\x96", b"")
    assert (tokenizer.encode(""), tokenizer.decode([])) == ([], "")
