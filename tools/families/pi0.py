from typing import Any

from lerobot.policies import factory

from families.checkpoint import watching
from families.smolvla import SmolVla


class Pi(SmolVla):
    """It has the same stages as SmolVLA, which grew out of it."""

    steps_option = "num_inference_steps"

    def configure(self, config: Any) -> None:
        config.dtype = "float32"
        config.compile_model = False

    def load_policy(self) -> Any:
        """Only from_pretrained knows openpi's names, and it carries on after a failed load."""
        kind = factory.get_policy_class(self.config.type)
        results = []
        with watching(kind, "load_state_dict", lambda result, *_, **__: results.append(result)):
            policy = kind.from_pretrained(self.weights, config=self.config, strict=False)
        if not results:
            raise SystemExit(f"{self.weights}: LeRobot could not load the weights")

        # LeRobot 0.4 misses the embedding table, though it has loaded the head that is tied to it.
        missing = [name for name in results[0].missing_keys if ".embed_tokens." not in name]
        if missing:
            raise SystemExit(f"{self.weights}: model.safetensors lacks {min(missing)}")
        return policy.eval()

    def tower(self) -> Any:
        return self.policy.model.paligemma_with_expert.paligemma.model.vision_tower


FAMILY = Pi
