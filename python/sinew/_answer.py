"""What a language model gives back."""

from __future__ import annotations

import atexit
import ctypes
import json
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from . import _structs as c
from ._calls import POLL_SECONDS, start_thread
from ._errors import BadInputError
from ._info import read


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """sinew_answer explains each field. `ending` is as in the JSON of `sinew ask`."""

    text: str
    reasoning: str
    tool_calls: tuple[ToolCall, ...]
    tokens: list[int]
    prompt_tokens: list[int]
    ending: str
    cached_token_count: int
    view_count: int
    reduced_picture_count: int
    prompt_seconds: float
    vision_seconds: float
    answer_seconds: float

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's turn, to append to the conversation."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.reasoning:
            message["reasoning_content"] = self.reasoning
        if self.tool_calls:
            calls = [{"type": "function", "function": {**vars(each)}} for each in self.tool_calls]
            message["tool_calls"] = calls
        return message


def read_text(address: int, length: int) -> str:
    return ctypes.string_at(address, length).decode(errors="replace") if length else ""


def read_call(tool_call: c.ToolCall) -> ToolCall:
    name, arguments = (x.decode(errors="replace") for x in (tool_call.name, tool_call.arguments))
    return ToolCall(name, json.loads(arguments, strict=False))


def read_answer(answer: c.Answer) -> Answer:
    return read(
        Answer,
        answer,
        text=read_text(answer.text, answer.length),
        reasoning=read_text(answer.reasoning, answer.reasoning_length),
        tool_calls=tuple(map(read_call, answer.tool_calls[: answer.tool_call_count])),
        tokens=answer.tokens[: answer.token_count],
        prompt_tokens=answer.prompt_tokens[: answer.prompt_token_count],
        ending=c.ENUMS["ending"][answer.ending],
    )


class Writer:
    """The thread behind an AnswerStream. It does not hold that, so dropping it can stop this."""

    def __init__(self) -> None:
        self.pieces: SimpleQueue[str | Answer | BaseException] = SimpleQueue()
        self.is_stopped = False
        self.has_ended = False
        self._process = os.getpid()
        self._running = threading.Lock()

    def start(self, generate: Callable[[], Answer]) -> None:
        _writers.add(self)
        if not start_thread(partial(self._write, generate)):
            self._write(generate)

    def receive(self) -> str | Answer | BaseException:
        while os.getpid() == self._process:
            had_ended = self.has_ended
            with suppress(Empty):
                return self.pieces.get(timeout=POLL_SECONDS)
            if had_ended:
                break
        return BadInputError("the rest of this answer went to another thread or process")

    def await_end(self) -> None:
        if os.getpid() == self._process:
            with self._running:
                pass

    def _write(self, generate: Callable[[], Answer]) -> None:
        with self._running:
            try:
                self.pieces.put(generate())
            except BaseException as failure:
                self.pieces.put(failure)
            self.has_ended = True


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()


class AnswerStream(Iterator[str]):
    """An answer's text, piece by piece. Closing or dropping it cancels the rest.

    The model never waits for the reader, so one that is left half read holds nothing up.
    """

    def __init__(self, writer: Writer, generate: Callable[[], Answer]) -> None:
        self._writer = writer
        self._outcome: Answer | BaseException | None = None
        writer.start(generate)

    def __next__(self) -> str:
        while self._outcome is None:
            try:
                piece = self._writer.receive()
            except BaseException:
                self.close()
                raise
            if isinstance(piece, str):
                return piece
            self._outcome = piece

        if isinstance(self._outcome, BaseException):
            raise self._outcome
        raise StopIteration

    @property
    def answer(self) -> Answer:
        """The whole answer. It waits for the end, and passes over the pieces that are left."""
        for _ in self:
            pass
        assert isinstance(self._outcome, Answer)
        return self._outcome

    def close(self) -> None:
        self._writer.is_stopped = True

    def __enter__(self) -> AnswerStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_writer"):  # Ctrl-C may have cut __init__ short.
            self.close()


@atexit.register
def _stop_writers() -> None:
    """They may not call into an interpreter that is being taken apart."""
    writers = list(_writers)
    for writer in writers:
        writer.is_stopped = True
    for writer in writers:
        writer.await_end()
