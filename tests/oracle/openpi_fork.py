"""LeRobot 0.4 runs pi0 and pi0.5 on a fork of transformers that was never released as a package.

From 0.5 on LeRobot carries the fork's Gemma itself, so that stands in for it here. Everything else
is 0.4's own: the processors, the letterbox, the prefix, the masks, the solver and the saving.
"""

import copy
import importlib.util
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest.mock import patch

from transformers.models import siglip


def later_gemma() -> Any:
    path = Path(sysconfig.get_path("purelib")) / "lerobot" / "policies" / "pi_gemma.py"
    spec = importlib.util.spec_from_file_location("pi_gemma", path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    spec.loader.exec_module(module)
    return module


def stand_in_for_fork(stack: ExitStack, module: ModuleType) -> None:
    gemma = later_gemma()
    # The policy's own mask is complete, and transformers 4 spells this call otherwise.
    gemma.create_causal_mask = lambda attention_mask, **_: attention_mask

    def backbone(config: Any) -> Any:
        """The fork ties the head, and does not scale a picture's features."""
        made = gemma.PaliGemmaForConditionalGenerationWithPiGemma(config)
        made.lm_head.weight = made.language_model.embed_tokens.weight
        tower, projector = made.model.vision_tower, made.model.multi_modal_projector
        made.model.get_image_features = lambda picture: projector(tower(picture).last_hidden_state)
        return made

    def expert(config: Any) -> Any:
        """The fork reads the prefix's cache without adding to it."""
        made = gemma.PiGemmaForCausalLM(config)
        forward = made.model.forward
        made.model.forward = lambda past_key_values, **rest: forward(
            past_key_values=copy.deepcopy(past_key_values), **rest
        )
        return made

    check = SimpleNamespace(check_whether_transformers_replace_is_installed_correctly=lambda: True)
    stack.enter_context(patch.object(siglip, "check", check, create=True))
    stack.enter_context(patch.object(module, "PaliGemmaForConditionalGeneration", backbone))
    stack.enter_context(patch.object(module, "GemmaForCausalLM", expert))
