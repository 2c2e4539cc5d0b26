"""Language models."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

from numpy.typing import ArrayLike

from . import _arrays as arrays
from . import _structs as c
from ._answer import Answer, AnswerStream, ToolCall, Writer, read_answer, read_call, read_text
from ._arrays import Floats
from ._calls import goes_on, relay
from ._errors import BadInputError, CancelledError, warn
from ._info import LanguageInfo
from ._library import call, library
from ._messages import Message, as_json, as_list, conversation
from ._options import Options, Source, settle
from ._session import Session
from ._values import check_names, encode, flag, make, row_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Generation(TypedDict, total=False):
    """sinew_request explains each. Sampling that is left out is the checkpoint's own."""

    pictures: Sequence[ArrayLike] | None
    bgr: bool  # the pictures are in OpenCV's order
    max_picture_tokens: int | None

    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    presence_penalty: float | None
    frequency_penalty: float | None
    seed: int | None

    max_tokens: int | None
    stop_texts: str | Sequence[str] | None
    stop_tokens: ArrayLike | None
    forced_tokens: ArrayLike | None

    # One that returns False cancels the rest of the answer.
    on_progress: Callable[[float], object] | None
    on_logits: Callable[[Floats], object] | None
    on_token: Callable[[int, Floats], object] | None
    on_text: Callable[[str], object] | None


class ChatOptions(Generation, total=False):
    tools: str | Sequence[Mapping[str, Any]] | None
    thinking: bool | None
    template_variables: str | Mapping[str, Any] | None
    on_reasoning: Callable[[str], object] | None
    on_tool_call: Callable[[ToolCall], object] | None


# The type of each callback, and what turns its arguments into Python's.
CALLBACKS: dict[str, tuple[Any, Callable[..., tuple[Any, ...]]]] = {
    "on_progress": (c.OnProgress, lambda fraction: (fraction,)),
    "on_logits": (c.OnSpan, lambda logits, count: (arrays.copy_from(logits, (count,)),)),
    "on_token": (c.OnToken, lambda id, logits, count: (id, arrays.copy_from(logits, (count,)))),
    "on_text": (c.OnSpan, lambda text, length: (read_text(text, length),)),
    "on_reasoning": (c.OnSpan, lambda text, length: (read_text(text, length),)),
    "on_tool_call": (c.OnToolCall, lambda pointer: (read_call(pointer[0]),)),
}


def callback(name: str, function: Any, writer: Writer | None) -> Any:
    kind, translate = CALLBACKS[name]

    def run(_: int, *arguments: Any) -> bool:
        if writer and writer.is_stopped:
            return False
        return function is None or relay(partial(function, *translate(*arguments)))

    return kind(run)


def settle_sampling(values: dict[str, Any], own: LanguageInfo) -> None:
    """As `sinew ask` and the server do."""
    if values.get("max_tokens") == 0:
        raise BadInputError("max_tokens must be at least 1")
    # The library takes 0 as no limit, but for a user it is the tightest.
    if values.get("top_p") == 0:
        values["top_k"] = 1
    # Whoever limits the draws wants there to be some.
    if own.temperature == 0 and values.keys() & {"top_k", "top_p", "min_p"}:
        values.setdefault("temperature", 1)
    for name in ("temperature", "top_k", "top_p", "min_p", "repetition_penalty", "max_tokens"):
        values.setdefault(name, getattr(own, name))


def request(values: dict[str, Any], own: LanguageInfo, writer: Writer | None) -> c.Request:
    settle_sampling(values, own)
    for name in ("tokens", "stop_tokens", "forced_tokens"):
        values[name] = arrays.token_ids(name, values.get(name))
        values[f"{name[:-1]}_count"] = arrays.size_of(values[name])

    texts = values.get("stop_texts")
    texts = [texts] if isinstance(texts, str) else as_list("stop_texts", texts)
    values["stop_texts"] = row_of(ctypes.c_char_p, [encode("a stop text", x) for x in texts])
    values["stop_text_count"] = len(texts)

    for name in values.keys() & {"tools", "template_variables"}:
        values[name] = as_json(name, values[name])
    if "thinking" in values:
        values["thinking"] = "on" if flag("thinking", values["thinking"]) else "off"

    # Between them, these two are called all through a request.
    watchers = {"on_progress", "on_token"} if writer else set()
    for name in (values.keys() | watchers) & CALLBACKS.keys():
        values[name] = callback(name, values.get(name), writer)
    return make(c.Request, **values)


class LanguageModel(Session):
    """A language model with its own threads, memory and prefix cache.

    `model` is a path, a hub name, or another LanguageModel whose weights and options are to be
    shared.
    """

    _is_for_language = True

    def __init__(self, model: Source | LanguageModel, **options: Unpack[Options]) -> None:
        check_names("LanguageModel", options, Options)
        super().__init__(model, options)

    def chat(self, messages: str | Sequence[Message], **options: Unpack[ChatOptions]) -> Answer:
        """Answers a user's one message, or a whole conversation, of which only what is new runs."""
        return self._generate(self._request(self._chat_fields(messages, options)))

    def chat_stream(
        self, messages: str | Sequence[Message], **options: Unpack[ChatOptions]
    ) -> AnswerStream:
        """The same, as an iterator over the text. Callbacks then run on a thread of its own."""
        self._check_not_nested()
        # The caller goes on before the pictures are read, and may reuse their arrays.
        values = self._chat_fields(messages, options, copies=True)
        writer = Writer()
        own = values.get("on_text")

        def on_text(text: str) -> bool:
            writer.pieces.put(text)
            return own is None or goes_on(own(text))

        struct = self._request(values | {"on_text": on_text}, writer)
        return AnswerStream(writer, partial(self._generate, struct))

    def complete(self, prompt: str | ArrayLike, **options: Unpack[Generation]) -> Answer:
        """Continues raw text or token ids. Each picture token in them takes the next picture."""
        check_names("complete", options, Generation)
        values = settle(options)
        bgr = flag("bgr", values.pop("bgr", False))
        frames = [arrays.frame(None, x, bgr) for x in as_list("pictures", values.get("pictures"))]
        values |= {"pictures": row_of(c.Frame, frames), "picture_count": len(frames)}
        values["text" if isinstance(prompt, str) else "tokens"] = prompt
        return self._generate(self._request(values))

    @staticmethod
    def _chat_fields(
        messages: str | Sequence[Message], options: ChatOptions, copies: bool = False
    ) -> dict[str, Any]:
        check_names("chat", options, ChatOptions)
        values = settle(options)
        pictures, bgr = values.pop("pictures", None), flag("bgr", values.pop("bgr", False))
        return values | conversation(
            messages, pictures, lambda x: arrays.frame(None, x, bgr, copies)
        )

    def _request(self, values: dict[str, Any], writer: Writer | None = None) -> c.Request:
        self._native()
        assert self.info.language
        return request(values, self.info.language, writer)

    def _generate(self, struct: c.Request) -> Answer:
        def work() -> Answer:
            pointer = ctypes.POINTER(c.Answer)()
            handle = self._native()
            try:
                with suppress(CancelledError):
                    call(library.sinew_generate, handle, struct, pointer)
                return read_answer(pointer[0])
            finally:
                del handle

        answer = self._run(work, is_brief=False)
        if answer.reduced_picture_count and not struct.max_picture_tokens:
            warn(
                "a picture got fewer tokens than the model's processor gives it; raise "
                "max_picture_tokens for all of them"
            )
        if answer.ending == "full_context":
            warn("the answer was cut short, as the context is full")
        return answer
