"""What all of the package's objects share: loading, closing, pickling and forking."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._calls import Call
from ._errors import BadInputError, Error, UnsupportedError, warn
from ._handle import Handle
from ._info import ModelInfo, read_model
from ._library import library
from ._options import LoadOptions, Options, Source, anchored, load_options, pick, settle
from ._program import fetch
from ._values import encode, wrong_type

if TYPE_CHECKING:
    from typing_extensions import Self

# The options that only one kind of model takes.
POLICY_ONLY = ("max_frame_width", "max_frame_height", "allow_missing_cameras")
LANGUAGE_ONLY = ("context_length", "prefill_chunk", "chat_template")

_resources: weakref.WeakSet[Resource] = weakref.WeakSet()


def load(source: str, options: Mapping[str, Any], needs_weights: bool) -> Handle:
    """A model, or else only its tokenizer."""
    cancelled = threading.Event()
    struct = load_options(options, cancelled.is_set)
    files = fetch(source, options, needs_weights)

    handle = Handle(library.sinew_model_free if needs_weights else library.sinew_tokenizer_free)
    function = library.sinew_model_load if needs_weights else library.sinew_tokenizer_load
    path = encode("the model", files.path)
    try:
        Call(lambda: handle.create(function, path, struct), cancelled.set).run()
    except Error as error:
        # The library says what is missing, and the program why it could not be fetched.
        if files.problem and "Hugging Face cache" in str(error):
            raise type(error)(f"{error} ({files.problem})") from None
        raise
    return handle


class Resource:
    """One of the library's objects, made from a path or hub name and options.

    A copy that was unpickled or forked makes its own at its first use. A failure then reaches the
    caller, where one during unpickling would leave a pool of workers waiting for ever.
    """

    def __init__(self, source: Source, options: Mapping[str, Any]) -> None:
        if not isinstance(source, str | os.PathLike):
            raise wrong_type("the model", "a path or a hub name", source)
        self.__setstate__((anchored("the model", source), settle(options)))

    def __getstate__(self) -> tuple[str, dict[str, Any]]:
        options = self._options
        return self._source, {name: options[name] for name in options if name != "progress"}

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        self._source, self._options = state
        self._is_closed = False
        self._handle: Handle | None = None
        self._make_locks()
        _resources.add(self)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._options.items())
        return f"sinew.{type(self).__name__}({self._source!r}{options})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the memory and threads, once any call that is running has returned."""
        self._is_closed = True
        self._handle = None

    def _make_locks(self) -> None:
        self._opening = threading.RLock()

    def _after_fork(self) -> None:
        self._make_locks()

    def _open(self) -> Handle:
        raise NotImplementedError

    def _check_open(self) -> None:
        if self._is_closed:
            self.close()
            raise BadInputError(f"this {type(self).__name__} is closed")

    def _native(self) -> Handle:
        """Pass it straight to the library: a local name would live on in a traceback."""
        if handle := self._handle:
            return handle

        with self._opening:
            self._check_open()
            handle = self._handle = self._handle or self._open()
            self._check_open()
            return handle


class ModelUser(Resource):
    """A session or a stream, whose model others may share."""

    _is_for_language = False
    _model: Handle | None
    _info: ModelInfo | None

    def __init__(self, model: Source | ModelUser, options: Mapping[str, Any]) -> None:
        idle = POLICY_ONLY if self._is_for_language else LANGUAGE_ONLY
        for name in idle:
            if options.get(name) is not None:
                raise BadInputError(f"{name} would have no effect on a {type(self).__name__}")

        if isinstance(model, ModelUser):
            if again := pick(settle(options), LoadOptions):
                raise BadInputError(f"the model is loaded, so {', '.join(again)} cannot be chosen")
            super().__init__(model._source, pick(model._options, Options) | settle(options))
            self._model, self._info = model._loaded(), model.info
        else:
            super().__init__(model, options)
        self._native()

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        self._model, self._info = None, None
        self._has_lost_npu = False
        super().__setstate__(state)

    @property
    def info(self) -> ModelInfo:
        """The model's inputs, sizes and stages."""
        if self._info is None:
            self._native()
        assert self._info
        return self._info

    def close(self) -> None:
        """Frees the memory and threads, once any call that is running has returned."""
        super().close()
        self._model = None

    def _after_fork(self) -> None:
        """The weights are shared with the parent, but its threads are gone."""
        super()._after_fork()
        self._handle = None
        self._has_lost_npu = bool(self._info and self._info.npu)

    def _loaded(self) -> Handle:
        self._native()
        model = self._model
        self._check_open()
        assert model
        return model

    def _start(self, model: Handle) -> Handle:
        raise NotImplementedError

    def _open(self) -> Handle:
        if self._has_lost_npu:
            raise UnsupportedError("a forked process cannot use its parent's NPU; use spawn")

        model = self._model or load(self._source, self._options, needs_weights=True)
        info = self._info or read_model(library.sinew_model_describe(model)[0])
        if info.language and not self._is_for_language:
            raise BadInputError("this is a language model, not a policy; use sinew.LanguageModel")
        if self._is_for_language and not info.language:
            raise BadInputError("this is a robot policy, not a language model; use sinew.Policy")

        for warning in () if self._info else info.warnings:
            warn(warning)
        self._model, self._info = model, info
        return self._start(model)


def _after_fork() -> None:
    for resource in list(_resources):
        resource._after_fork()


os.register_at_fork(after_in_child=_after_fork)
