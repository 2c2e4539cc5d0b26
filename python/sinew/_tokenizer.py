"""A tokenizer without its model."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import token_ids
from ._errors import BadInputError
from ._handle import Handle
from ._library import call, library
from ._options import CheckpointOptions, Source
from ._resource import Resource, load
from ._values import check_names, encode

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Tokenizer(Resource):
    """That of a model's path or hub name, or a tokenizer's file. Threads may share it."""

    def __init__(self, model: Source, **options: Unpack[CheckpointOptions]) -> None:
        check_names("Tokenizer", options, CheckpointOptions)
        super().__init__(model, options)
        self._native()

    def encode(self, text: str) -> list[int]:
        """The ids of exactly this text. Special tokens in it count, and none is added."""
        data = encode("the text", text, allows_zero=True)
        count = ctypes.c_size_t(len(data))
        while True:
            ids = np.empty(count.value, np.int32)
            buffer = (ids.ctypes.data, ids.size)
            call(library.sinew_tokenize, self._native(), data, len(data), *buffer, count)
            if count.value <= ids.size:
                return [*ids[: count.value].tolist()]

    def token_bytes(self, token: int) -> bytes:
        """What a token stands for, which need not be whole characters. Empty for an unused id."""
        return self._join([token])

    def decode(self, tokens: ArrayLike) -> str:
        """The tokens' bytes as text, in which a broken character becomes U+FFFD."""
        return self._join(tokens).decode(errors="replace")

    def _join(self, tokens: ArrayLike) -> bytes:
        ids = token_ids("tokens", tokens)
        if ids is None:
            raise BadInputError("there are no tokens")

        handle = self._native()
        length = ctypes.c_size_t()
        pieces = []
        for token in ids.tolist():
            start = library.sinew_token_bytes(handle, token, length)
            pieces.append(ctypes.string_at(start, length.value) if length.value else b"")
        return b"".join(pieces)

    def _open(self) -> Handle:
        return load(self._source, self._options, needs_weights=False)
