import signal
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pytest
import sinew
from package_support import DEMO, with_weights


@pytest.fixture(autouse=True, scope="session")
def offline(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("home")))
        for name in ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True, scope="session")
def interruptible() -> None:
    """A shell starts a background job with Ctrl-C ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    return cache(lambda name: with_weights(name, tmp_path_factory.mktemp("checkpoint")))


@pytest.fixture
def policy() -> Iterator[sinew.Policy]:
    with sinew.Policy(DEMO, threads=1) as demo:
        yield demo
