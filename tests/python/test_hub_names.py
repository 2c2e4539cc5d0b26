"""Hub names, against a hub on 127.0.0.1."""

import hashlib
import json
import pickle
import shutil
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pytest
import sinew
from package_support import CALLER, DEMO, SEEN, same_bytes
from sinew import _program

COMMIT = "1" * 40


class Hub(BaseHTTPRequestHandler):
    folder: Path
    requests: list[str]

    def do_GET(self) -> None:
        self.wfile.write(self.answer())

    def do_HEAD(self) -> None:
        self.answer()

    def log_message(self, *_: Any) -> None:
        self.requests.append(self.path)

    def answer(self) -> bytes:
        owner, name, kind, _, *file = self.path.removeprefix("/api/models").split("/")[1:]
        path = self.folder.joinpath(owner, name, *file)
        body = path.read_bytes() if path.is_file() else b""
        if kind == "revision":
            files = [{"rfilename": str(x.relative_to(path))} for x in path.rglob("*.*")]
            body = json.dumps({"sha": COMMIT, "siblings": files}).encode()

        self.send_response(200 if path.exists() else 404)
        if not path.exists():
            self.send_header("X-Error-Code", "EntryNotFound" if file else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body


@pytest.fixture(autouse=True)
def hub(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[type[Hub]]:
    """It has lab/policy, whose tokenizer is in lab/backbone, and lab/caller."""
    lab = tmp_path / "hub" / "lab"
    shutil.copytree(CALLER, lab / "caller")
    shutil.copytree(DEMO, lab / "policy")
    shutil.move(lab / "policy" / "backbone", lab)
    for file in (lab / "policy").glob("*.json"):
        file.write_text(file.read_text().replace('"backbone"', '"lab/backbone"'))

    Hub.folder, Hub.requests = lab.parent, []
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield Hub
        server.shutdown()


def test_a_name_is_downloaded_once_and_pickles_as_a_name(
    policy: sinew.Policy, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    expected = policy.predict(*SEEN)
    named = sinew.Policy("lab/policy", threads=1)
    assert same_bytes(named.predict(*SEEN), expected)

    Hub.requests.clear()
    assert same_bytes(pickle.loads(pickle.dumps(named)).predict(*SEEN), expected)
    assert not Hub.requests

    monkeypatch.setenv("HF_HOME", str(tmp_path / "another machine"))
    assert same_bytes(pickle.loads(pickle.dumps(named)).predict(*SEEN), expected)
    assert Hub.requests


def test_a_local_folder_gets_what_it_takes_from_the_hub(policy: sinew.Policy) -> None:
    local = sinew.Policy(Hub.folder / "lab" / "policy", threads=1)
    assert same_bytes(local.predict(*SEEN), policy.predict(*SEEN))


def test_a_missing_backbone_is_explained_or_replaced() -> None:
    shutil.rmtree(Hub.folder / "lab" / "backbone")
    with pytest.raises(sinew.BadFileError, match=r"Hugging Face cache.*\(.*found on the hub"):
        sinew.Policy("lab/policy@v1")

    Hub.requests.clear()
    sinew.Policy("lab/policy@v1", tokenizer=DEMO / "backbone", backbone=DEMO / "backbone")
    assert not Hub.requests


def test_a_tokenizer_needs_no_weights() -> None:
    assert sinew.Tokenizer("lab/caller").encode("Oslo") == sinew.Tokenizer(CALLER).encode("Oslo")
    assert not any("safetensors" in path for path in Hub.requests)
    assert sinew.LanguageModel("hf.co/lab/caller", threads=1).chat("hi").text == "I have no tools."


def test_names_that_are_not_there(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(sinew.BadFileError, match=r"^lab/none is neither a local path nor found"):
        sinew.Policy("lab/none")

    Hub.requests.clear()
    with pytest.raises(sinew.BadFileError, match="--help"):
        sinew.Policy("--help")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(sinew.BadFileError, match="HF_HUB_OFFLINE is set"):
        sinew.Policy("lab/policy")
    assert not Hub.requests


def test_the_program_is_told_this_systems_authorities(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    (tmp_path / "fedora.pem").touch()
    files = [str(tmp_path / name) for name in ("debian.crt", "fedora.pem")]
    monkeypatch.setattr(_program, "AUTHORITY_FILES", files)
    for name in _program.AUTHORITY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert _program.environment()["SSL_CERT_FILE"] == files[1]

    monkeypatch.setenv("CURL_CA_BUNDLE", "own.pem")
    assert "SSL_CERT_FILE" not in _program.environment()
