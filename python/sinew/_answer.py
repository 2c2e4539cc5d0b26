"""What a language model gives back."""

from __future__ import annotations

import atexit
import ctypes
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from . import _structs as c
from ._calls import POLL_SECONDS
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


_writers: dict[threading.Thread, threading.Event] = {}


def write(generate: Callable[[], Answer], pieces: SimpleQueue[Any]) -> None:
    """It knows nothing of the AnswerStream, so that one which is dropped can stop it."""
    try:
        pieces.put(generate())
    except BaseException as failure:
        pieces.put(failure)
    finally:
        _writers.pop(threading.current_thread(), None)


class AnswerStream(Iterator[str]):
    """An answer's text, piece by piece. Closing or dropping it cancels the rest.

    The model never waits for the reader, so one that is left half read holds nothing up.
    """

    def __init__(
        self, generate: Callable[[], Answer], pieces: SimpleQueue[Any], stop: threading.Event
    ) -> None:
        """`generate` puts its text in `pieces`, and ends once `stop` is set."""
        self._stop = stop
        self._pieces: SimpleQueue[str | Answer | BaseException] = pieces
        self._outcome: Answer | BaseException | None = None
        arguments = (generate, pieces)
        self._writer = threading.Thread(target=write, args=arguments, name="sinew", daemon=True)
        _writers[self._writer] = self._stop
        self._writer.start()

    def __next__(self) -> str:
        while self._outcome is None:
            piece = self._receive()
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
        self._stop.set()

    def __enter__(self) -> AnswerStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _receive(self) -> str | Answer | BaseException:
        try:
            while True:
                was_writing = self._writer.is_alive()
                try:
                    return self._pieces.get(timeout=POLL_SECONDS)
                except Empty:
                    if not was_writing:
                        return BadInputError("this answer went to another thread or process")
        except BaseException:
            self.close()
            raise


@atexit.register
def _stop_writers() -> None:
    """They may not call into an interpreter that is being taken apart."""
    writers = _writers.copy()
    for stop in writers.values():
        stop.set()
    for writer in writers:
        if writer.is_alive():
            writer.join()
