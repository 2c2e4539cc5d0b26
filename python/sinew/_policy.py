"""Robot policies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _structs as c
from ._arrays import COLOURS, Floats, copy_from, output
from ._errors import warn
from ._handle import Handle
from ._info import CameraInfo, read
from ._library import call, library
from ._observation import Images, Inputs, Overlap, observation, prepared
from ._options import Options, Source
from ._session import Session
from ._values import check_names, encode

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Policy(Session):
    """A robot policy with its own threads and memory.

    `model` is a checkpoint's path, a name on the Hugging Face hub, or another Policy whose weights
    and options are to be shared.
    """

    def __init__(self, model: Source | Policy, **options: Unpack[Options]) -> None:
        check_names("Policy", options, Options)
        super().__init__(model, options)

    def predict(
        self,
        images: Images | None = None,
        state: ArrayLike | None = None,
        task: str | None = None,
        *,
        overlap: Overlap | None = None,
        out: Floats | None = None,
        **inputs: Unpack[Inputs],
    ) -> Floats:
        """The chunk of [chunk_size, action_size], in the robot's units.

        Each image is [height, width, 3 or 4], of uint8 or of floats from 0 to 1.
        """
        info = self.info
        struct = observation(info, images, state, task, inputs, overlap)
        shape = (info.chunk_size, info.action_size)
        return self._act(library.sinew_predict, struct, output(out, shape))

    def next_action(
        self,
        images: Images | None = None,
        state: ArrayLike | None = None,
        task: str | None = None,
        *,
        out: Floats | None = None,
        **inputs: Unpack[Inputs],
    ) -> Floats:
        """This tick's action, as from LeRobot's `select_action`. Call `reset` between episodes."""
        struct = observation(self.info, images, state, task, inputs)
        return self._act(library.sinew_next_action, struct, output(out, (self.info.action_size,)))

    def predict_prepared(
        self,
        images: Images | None = None,
        state: ArrayLike | None = None,
        tokens: ArrayLike | None = None,
        *,
        environment_state: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        seed: int = 0,
        overlap: Overlap | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """The normalised chunk, from what LeRobot's preprocessor gives.

        Each image is [3, height, width] of floats, and the tokens have no padding.
        """
        info = self.info
        struct = prepared(
            info,
            images,
            state,
            tokens=tokens,
            environment_state=environment_state,
            noise=noise,
            seed=seed,
            overlap=overlap,
        )
        shape = (info.chunk_size, info.action_size)
        return self._act(library.sinew_predict_prepared, struct, output(out, shape))

    @property
    def normalised_actions(self) -> Floats:
        """A copy of the last chunk before the postprocessor, whose tail makes an Overlap."""
        shape = (self.info.chunk_size, self.info.action_size)
        return self._inspect(lambda session: copy_from(session.normalised_actions, shape))

    def find_camera(self, name: str) -> CameraInfo | None:
        """The camera that an image of this name would feed, unless none or several fit."""
        model = self._loaded()
        camera = library.sinew_find_camera(model, encode("the name", name))
        return read(CameraInfo, camera[0]) if camera else None

    def view(
        self, camera: str, image: ArrayLike, *, bgr: bool = False, has_resized_frames: bool = False
    ) -> NDArray[np.uint8]:
        """The image as the policy sees it: resized, cropped and padded, in RGB."""
        inputs = Inputs(bgr=bgr, has_resized_frames=has_resized_frames)
        struct = observation(self.info, {camera: image}, None, None, inputs)
        handle = Handle(library.sinew_view_free)
        handle.create(library.sinew_view_create, self._loaded(), struct, 0)

        view = c.Frame.from_address(handle._as_parameter_.value or 0)
        return copy_from(view.pixels, (view.height, view.width, COLOURS), np.uint8)

    def _act(self, function: Any, struct: c.Struct, out: Floats) -> Floats:
        def work() -> tuple[int, int, int]:
            call(function, self._native(), struct, out.ctypes.data, out.size)
            handle = self._handle
            info = library.sinew_session_describe(handle)[0] if handle else c.SessionInfo()
            return info.missing_cameras, info.task_tokens, info.dropped_tokens

        missing, kept, dropped = self._run_predictable(work)
        if missing:
            warn(f"running without {missing} of the policy's cameras")
        if dropped:
            warn(f"the task was cut from {kept + dropped} tokens to {kept}, as in training")
        return out
