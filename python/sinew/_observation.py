"""A policy's inputs, as the library's structs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from . import _arrays as arrays
from . import _structs as c
from ._errors import BadInputError
from ._info import ModelInfo
from ._values import check_names, flag, make, row_of, wrong_type

Images: TypeAlias = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Guidance:
    """LeRobot's RTCConfig. What is left out comes from the checkpoint, as in sinew_guidance."""

    horizon: int | None = None
    schedule: Literal["default", "linear", "exponential", "zeros", "ones"] | None = None
    max_weight: float | None = None


@dataclass(frozen=True, eq=False)
class Overlap:
    """What the robot has yet to execute of the last chunk, for real-time chunking.

    `normalised_actions` are those rows of the policy's own, and `delay` of them will be executed
    before the new chunk is there. Relative actions also need the `state` that they came from.
    """

    normalised_actions: ArrayLike
    delay: int = 0
    guidance: Guidance | None = None
    state: ArrayLike | None = None


class Inputs(TypedDict, total=False):
    """The rest of an observation. sinew_observation explains each, except `bgr`."""

    environment_state: ArrayLike | None
    noise: ArrayLike | None
    seed: int | None
    tokens: ArrayLike | None
    bgr: bool  # the images are in OpenCV's order
    has_resized_frames: bool
    has_normalised_state: bool
    wants_normalised_actions: bool
    wants_continuous_gripper: bool


def guidance_struct(guidance: Guidance | None) -> c.Guidance | None:
    if guidance is None:
        return None
    if not isinstance(guidance, Guidance):
        raise wrong_type("guidance", "a sinew.Guidance", guidance)
    if 0 in (guidance.horizon, guidance.max_weight):
        raise BadInputError("a horizon or max_weight must be above 0, or None for the default")
    return make(c.Guidance, **vars(guidance))


def overlap_struct(info: ModelInfo, overlap: Overlap | None) -> c.Overlap | None:
    if overlap is None:
        return None
    if not isinstance(overlap, Overlap):
        raise wrong_type("overlap", "a sinew.Overlap", overlap)

    rows = arrays.rows("the overlap", overlap.normalised_actions, info.action_size)
    return make(
        c.Overlap,
        normalised_actions=rows,
        rows=len(rows),
        delay=overlap.delay,
        guidance=guidance_struct(overlap.guidance),
        state=arrays.vector("the overlap's state", overlap.state, info.state_size),
    )


def by_camera(images: Images | None) -> Images:
    if images is not None and not isinstance(images, Mapping):
        raise wrong_type("images", "a dictionary of cameras' names and arrays", images)
    for camera in images or ():
        if not isinstance(camera, str):
            raise wrong_type("a camera's name", "a string", camera)
    return images or {}


def shared_fields(info: ModelInfo, state: ArrayLike | None, given: Mapping[str, Any]) -> Any:
    """Those of both sinew_observation and sinew_prepared."""
    noise = given.get("noise")
    if noise is not None and info.noise_width == 0:
        raise BadInputError("this policy takes no noise")
    if noise is not None:
        noise = arrays.rows("the noise", noise, info.noise_width, 4 if info.noise_steps else 2)

    state = arrays.vector("the state", state)
    environment = arrays.vector("the environment state", given.get("environment_state"))
    tokens = arrays.token_ids("tokens", given.get("tokens"))
    return {
        **given,
        "state": state,
        "state_size": arrays.size_of(state),
        "environment_state": environment,
        "environment_state_size": arrays.size_of(environment),
        "tokens": tokens,
        "token_count": arrays.size_of(tokens),
        "noise": noise,
        "noise_size": arrays.size_of(noise),
        "overlap": overlap_struct(info, given.get("overlap")),
    }


def observation(
    info: ModelInfo,
    images: Images | None,
    state: ArrayLike | None,
    task: str | None,
    inputs: Inputs,
    overlap: Overlap | None = None,
) -> c.Observation:
    check_names("an observation", inputs, Inputs)
    values = shared_fields(info, state, {**inputs, "overlap": overlap})
    bgr = flag("bgr", values.pop("bgr", False))
    frames = [arrays.frame(camera, image, bgr) for camera, image in by_camera(images).items()]
    return make(
        c.Observation, frames=row_of(c.Frame, frames), frame_count=len(frames), task=task, **values
    )


def prepared(
    info: ModelInfo, images: Images | None, state: ArrayLike | None, **given: Any
) -> c.Prepared:
    planes = [arrays.planes(camera, image) for camera, image in by_camera(images).items()]
    values = shared_fields(info, state, given)
    return make(c.Prepared, images=row_of(c.Planes, planes), image_count=len(planes), **values)
