"""The policies that run at their published sizes with random weights, and their files."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parents[1] / "tools"


@dataclass(frozen=True)
class Policy:
    title: str
    family: str
    older_lerobot: str | None = None


POLICIES = {
    "diffusion": Policy("Diffusion", "diffusion"),
    "evo1": Policy("Evo-1", "evo1"),
    "vla_jepa": Policy("VLA-JEPA", "vla_jepa"),
    "groot_n15": Policy("GR00T N1.5", "groot_n15", "0.5.1"),
    "groot_n17": Policy("GR00T N1.7", "groot_n17"),
    "pi0": Policy("π0", "pi"),
    "pi05": Policy("π0.5", "pi"),
}


def folder_of(work: Path, policy: str) -> Path:
    return work / "published" / policy


def recording_of(work: Path, policy: str) -> Path:
    return folder_of(work, policy).with_suffix(".safetensors")


def run_upstream(action: str, policy: str, work: Path, *options: object) -> str:
    """Each has a process of its own, which gives its memory back before sinew runs."""
    older = POLICIES[policy].older_lerobot
    python = [TOOLS / "lerobot-python", older] if older else [TOOLS / "oracle-python"]
    command = map(str, [*python, HERE / "published_upstream.py", action, policy, work, *options])
    return subprocess.run(list(command), check=True, stdout=subprocess.PIPE, text=True).stdout


def saved_folder(work: Path, policy: str) -> Path:
    if not folder_of(work, policy).is_dir():
        run_upstream("save", policy, work)
    return folder_of(work, policy)


def saved_recording(work: Path, policy: str) -> Path:
    saved_folder(work, policy)
    if not recording_of(work, policy).is_file():
        run_upstream("record", policy, work)
    return recording_of(work, policy)
