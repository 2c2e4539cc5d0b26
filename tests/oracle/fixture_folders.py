"""A committed policy fixture as a whole checkpoint, which LeRobot and sinew can load."""

import shutil
from pathlib import Path

from seeded_weights import MANIFEST, Recipe, write_weights

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def copy_with_weights(case: str, parent: Path) -> Path:
    folder = parent / case
    shutil.copytree(FIXTURES / "policies" / case, folder)
    recipes = [
        Recipe(name, kind, list(map(int, sides)), float(centre), float(spread), int(period))
        for name, kind, centre, spread, period, _, *sides in map(
            str.split, (folder / MANIFEST).read_text().splitlines()
        )
    ]
    write_weights(folder / "model.safetensors", recipes)
    return folder
