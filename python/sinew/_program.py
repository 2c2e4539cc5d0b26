"""The `sinew` program beside the library, which does the downloading."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import BadFileError, warn
from ._library import FOLDER
from ._options import CheckpointOptions, Source, anchored, pick, settle
from ._values import check_names

if TYPE_CHECKING:
    from typing_extensions import Unpack

PROGRAM = FOLDER / "sinew"
PREFIX, WARNING = "sinew: ", "sinew: warning: "

AUTHORITY_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
AUTHORITY_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch and Yocto
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora and Red Hat
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",  # SUSE
    "/etc/ssl/cert.pem",
    f"{sys.base_prefix}/ssl/cacert.pem",  # conda
)


def environment() -> dict[str, str]:
    """A bundled libcurl knows only where the system that built it keeps its authorities."""
    variables = dict(os.environ)
    found = next((file for file in AUTHORITY_FILES if Path(file).is_file()), None)
    if found and not any(variables.get(name) for name in AUTHORITY_VARIABLES):
        variables["SSL_CERT_FILE"] = found
    return variables


class Files(NamedTuple):
    path: str
    problem: str | None  # why a file of another repository was not fetched


def fetch(source: str, options: Mapping[str, Any], needs_weights: bool) -> Files:
    """Downloads what the program's commands would before they load this model."""
    chosen = pick(options, CheckpointOptions)
    flags = [f"--{name.replace('_', '-')}={chosen[name]}" for name in chosen if name != "mmproj"]
    scope = "--if-missing" if needs_weights else "--no-weights"

    # The library can load a local model by itself, or say what is wrong with it.
    is_local = Path(source).is_absolute()
    if is_local and not os.path.exists(source):  # noqa: PTH110
        return Files(source, None)
    try:
        answer = pull([source, scope, *flags])
    except BadFileError as problem:
        if is_local:
            return Files(source, str(problem))
        raise
    return Files(source if is_local else answer["path"], answer.get("problem"))


def download(model: Source, **options: Unpack[CheckpointOptions]) -> Path:
    """Fetches what loading the model would, and returns its folder or file."""
    check_names("download", options, CheckpointOptions)
    return Path(fetch(anchored("the model", model), settle(options), needs_weights=True).path)


def pull(arguments: list[str]) -> dict[str, str]:
    try:
        process = subprocess.Popen(
            [str(PROGRAM), "pull", *arguments, "--json"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment(),
            encoding="utf-8",
            errors="replace",
        )
    except OSError as problem:
        raise BadFileError(f"cannot run {PROGRAM}: {problem.strerror}") from None

    with process:
        try:
            messages, result = read_output(process)
        except BaseException:
            process.kill()
            raise

    if process.returncode or not result:
        causes = [line.removeprefix(PREFIX) for line in messages if not line.startswith(WARNING)]
        raise BadFileError(" ".join(causes) or f"`sinew pull` ended with {process.returncode}")
    for line in messages:
        warn(line.removeprefix(WARNING))
    return dict(json.loads(result))


def read_output(process: subprocess.Popen[str]) -> tuple[list[str], str]:
    """Passes on the lines of progress. The result is short, so it waits in its pipe meanwhile."""
    assert process.stdout and process.stderr
    messages: list[str] = []
    for line in process.stderr:
        if line.startswith(PREFIX):
            messages.append(line.strip())
        elif sys.stderr:
            sys.stderr.write(line)
    return messages, process.stdout.read()
