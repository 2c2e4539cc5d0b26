"""Compares the NPU's stand-in with transformers on real language models, and with sinew's CPU on
quantised files of SmolLM2 (`make parity-hexagon`).
"""

import argparse
from pathlib import Path
from typing import Any

import language_questions as questions
import transformers
from language_full_size import HUB_NAMES, gguf_file, hub_folder
from language_parity import Comparison
from language_questions import Scenario
from stand_in import ON_NPU, npu_claims, use_stand_in

QUANTISED_MODEL = "smollm2-135m"
QUANTISED_TYPES = ("Q4_0", "Q8_0", "Q4_K_M")
KL_OVER_THE_CPUS = 1.2

# A picture is up to 17 views, which take minutes on a stand-in, so those are left to --scenarios.
DEFAULT_SCENARIOS = ("capital", "digits", "long", "text")


def npu_stages(comparison: Comparison, model: Path, recording: Path) -> dict[str, Any]:
    verdict = comparison.run("check", model, "--reference", recording, *ON_NPU)
    for claim in npu_claims(verdict):
        comparison.report(*claim)
    return {stage["name"]: stage for stage in verdict["stages"]}


def check_answer(comparison: Comparison, scenario: Scenario) -> None:
    print(f"\n== {scenario.model}, {scenario.name}, on the NPU", flush=True)
    recording = questions.greedy_recording(comparison.work, scenario)
    stages = npu_stages(comparison, hub_folder(scenario.model), recording)
    comparison.judge(scenario.model, stages, "i16")


def check_file(comparison: Comparison, kind: str) -> None:
    print(f"\n== {QUANTISED_MODEL}, {kind}, on the NPU", flush=True)
    file = gguf_file(comparison.work, QUANTISED_MODEL, kind)
    scenario = questions.FORCED_SCENARIOS[QUANTISED_MODEL]
    exact = questions.exact_recording(comparison.work, scenario, [file])

    cpu = comparison.stages([file], exact, "--device", "cpu")["logits"]["mean_kl"]
    npu = npu_stages(comparison, file, exact)["logits"]["mean_kl"]
    figures = f"{npu:.2e}, which is {npu / cpu:.2f} times the CPU's {cpu:.2e}"
    comparison.report(npu <= KL_OVER_THE_CPUS * cpu, f"mean KL from the file in f32: {figures}")


def main() -> None:
    names = sorted({each.name for each in questions.SCENARIOS})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="the folder that language_parity.py uses")
    parser.add_argument("stand_in", type=Path, help="the folder with libcdsprpc.so")
    parser.add_argument("--models", nargs="+", choices=HUB_NAMES, default=[QUANTISED_MODEL])
    parser.add_argument("--scenarios", nargs="*", choices=names, default=DEFAULT_SCENARIOS)
    parser.add_argument("--types", nargs="*", choices=QUANTISED_TYPES, default=QUANTISED_TYPES)
    options = parser.parse_args()

    transformers.logging.disable_progress_bar()
    use_stand_in(options.stand_in)
    comparison = Comparison(options.sinew.resolve(), options.work)
    for scenario in questions.SCENARIOS:
        if scenario.model in options.models and scenario.name in options.scenarios:
            check_answer(comparison, scenario)
    for kind in options.types if QUANTISED_MODEL in options.models else []:
        check_file(comparison, kind)

    comparison.finish()


if __name__ == "__main__":
    main()
