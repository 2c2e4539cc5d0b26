"""Conversations in the form of OpenAI's API and of transformers, as the library's structs."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _structs as c
from ._errors import BadInputError
from ._values import make, row_of, wrong_type

Message: TypeAlias = Mapping[str, Any]
ToFrame: TypeAlias = Callable[[Any], c.Frame]

KEYS = ("role", "content", "reasoning", "reasoning_content", "tool_calls", "tool_call_id")


def as_json(name: str, value: object) -> str | None:
    """A string is JSON already."""
    if value is None or isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as problem:
        raise BadInputError(f"{name} cannot be written as JSON: {problem}") from None


def as_list(name: str, value: Any) -> Sequence[Any]:
    if value is not None and not isinstance(value, list | tuple):
        raise wrong_type(name, "a list", value)
    return value or ()


def part_struct(part: Any, to_frame: ToFrame) -> c.Part:
    if isinstance(part, Mapping):
        kind = part.get("type")
        if kind not in ("text", "image") or part.get(kind) is None:
            raise BadInputError(
                'a part must be {"type": "text", "text": ...} or {"type": "image", "image": array}'
            )
        is_text, part = kind == "text", part[kind]
    else:
        is_text = isinstance(part, str)
    return make(c.Part, text=part) if is_text else make(c.Part, picture=to_frame(part))


def call_struct(tool_call: Any) -> c.ToolCall:
    function = tool_call.get("function", tool_call) if isinstance(tool_call, Mapping) else None
    if not isinstance(function, Mapping) or not function.get("name"):
        raise BadInputError('a tool call must be {"function": {"name": ..., "arguments": ...}}')
    arguments = as_json("a call's arguments", function.get("arguments", {}))
    return make(c.ToolCall, id=tool_call.get("id"), name=function["name"], arguments=arguments)


def message_struct(message: Message, to_frame: ToFrame) -> c.Message:
    if not isinstance(message, Mapping):
        raise wrong_type("a message", "a dictionary", message)
    for key, value in message.items():
        if key not in KEYS and value is not None:
            raise BadInputError(f"a message has no key {key!r}; it has {', '.join(KEYS)}")

    content = message.get("content")
    text = content if isinstance(content, str) else None
    given = as_list("content that is no string", content) if text is None else ()
    parts = [part_struct(part, to_frame) for part in given]
    calls = [call_struct(each) for each in as_list("tool_calls", message.get("tool_calls"))]
    return make(
        c.Message,
        role=message.get("role"),
        parts=row_of(c.Part, parts),
        part_count=len(parts),
        text=text,
        reasoning=message.get("reasoning_content") or message.get("reasoning"),
        tool_calls=row_of(c.ToolCall, calls),
        tool_call_count=len(calls),
        tool_call_id=message.get("tool_call_id"),
    )


def conversation(
    messages: str | Sequence[Message], pictures: Any, to_frame: ToFrame
) -> dict[str, Any]:
    """The request's fields. A string is the user's one message, and follows its pictures."""
    pictures = as_list("pictures", pictures)
    if isinstance(messages, str):
        images = [{"type": "image", "image": picture} for picture in pictures]
        messages = [{"role": "user", "content": [*images, messages] if images else messages}]
    elif pictures:
        raise BadInputError("with a list of messages, the pictures belong in their content")

    structs = [message_struct(message, to_frame) for message in as_list("messages", messages)]
    if not structs:
        raise BadInputError("there is no message to answer")
    return {"messages": row_of(c.Message, structs), "message_count": len(structs)}
