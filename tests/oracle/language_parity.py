"""Compares sinew with transformers on real language models and photographs, and with llama.cpp on
GGUF files of them (`make parity`). It ends with tables of the worst errors.

Pictures, recordings and GGUF files are made in the work folder, and reused if they are there.
"""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import language_questions as questions
import numpy as np
import torch
import transformers
from language_full_size import HUB_NAMES, TYPES, gguf_file, hub_folder
from language_questions import Scenario
from safetensors.numpy import load_file

PEER_LOGITS = Path(__file__).with_name("llama_cpp_logits.py")
TOWER_TOLERANCES = {"f32": 1e-4, "i16": 3e-3}
KL_TOLERANCE = 1e-4
TOWER_TYPES = {"F16": "F16", "Q8_0": "Q8_0", "Q4_0": "F16", "Q4_K_M": "Q8_0"}


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n| {' | '.join(headings)} |\n|---|---|{'--:|' * (len(headings) - 2)}")
        print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def peer_logits(file: Path, exact: Path) -> np.ndarray:
    """llama.cpp is given the exact embeddings, which spares it its own tower's error."""
    recording = load_file(exact)
    rows = len(recording["answer"])
    command = [sys.executable, str(PEER_LOGITS), str(file), str(rows)]
    inputs = recording["stage.embeddings"].tobytes()
    result = subprocess.run(command, input=inputs, capture_output=True, check=False)
    if result.returncode != 0:
        raise SystemExit(result.stderr.decode(errors="replace")[-2000:])
    return np.frombuffer(result.stdout, np.float32).reshape(rows, -1)


def mean_kl(recording: Path, logits: np.ndarray) -> float:
    expected = torch.tensor(load_file(recording)["stage.logits"]).double().log_softmax(-1)
    found = torch.tensor(logits).double().log_softmax(-1)
    return float((expected.exp() * (expected - found)).sum(-1).mean())


class Comparison:
    def __init__(self, sinew: Path, work: Path) -> None:
        self.sinew, self.work = sinew, work
        self.results: list[bool] = []
        # By model and precision, then by measure.
        self.worst: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        self.file_rows: list[list[str]] = []

    def report(self, passed: bool, what: str) -> None:
        print(f"{'ok    ' if passed else 'FAILED'} {what}", flush=True)
        self.results.append(passed)

    def run(self, *arguments: object) -> Any:
        """`check` also answers when it exits 1."""
        command = [str(self.sinew), *map(str, arguments), "--json"]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
        if not output:
            raise SystemExit(f"{' '.join(command)} failed")
        return json.loads(output)

    def stages(self, model: list[object], recording: Path, *options: str) -> dict[str, Any]:
        verdict = self.run("check", *model, "--reference", recording, *options)
        return {stage["name"]: stage for stage in verdict["stages"]}

    def ask(self, scenario: Scenario, *options: str) -> Any:
        arguments: list[object] = ["--prompt", scenario.prompt, *options]
        arguments += ["--temperature", 0, "--max-tokens", questions.ANSWER_TOKENS]
        if scenario.system is not None:
            arguments += ["--system", scenario.system]
        for name in scenario.pictures:
            arguments += ["--image", questions.picture(self.work, name)]
        return self.run("ask", hub_folder(scenario.model), *arguments)

    def check_stages(self, name: str, model: list[object], recording: Path, precision: str) -> None:
        self.judge(name, self.stages(model, recording, "--precision", precision), precision)

    def judge(self, name: str, stages: dict[str, Any], precision: str) -> None:
        errors = {stage: each["relative_l2"] for stage, each in stages.items()}
        errors["kl"] = stages["logits"]["mean_kl"]
        worst = self.worst[name, precision]
        for measure, error in errors.items():
            worst[measure] = max(worst.get(measure, 0), error)

        passed = all(stage["passed"] for stage in stages.values()) and errors["tokens"] == 0
        passed &= errors.get("tower", 0) <= TOWER_TOLERANCES[precision]
        passed &= errors["kl"] <= KL_TOLERANCE
        passed &= precision != "f32" or stages["logits"]["same_choices"]
        summary = ", ".join(f"{measure} {error:.1e}" for measure, error in errors.items())
        self.report(passed, f"{precision} is within its tolerances: {summary}")

    def check_answer(self, scenario: Scenario) -> None:
        print(f"\n== {scenario.model}, {scenario.name}", flush=True)
        path = questions.greedy_recording(self.work, scenario)
        recording = load_file(path)
        prompt = recording["stage.tokens"][:, 0].astype(int).tolist()
        answer = recording["answer"].tolist()
        settings = transformers.GenerationConfig.from_pretrained(hub_folder(scenario.model))
        if answer[-1] == settings.eos_token_id:
            answer.pop()

        reply = self.ask(scenario, "--precision", "f32")
        self.report(reply["prompt_ids"] == prompt, f"the same {len(prompt)} prompt ids")
        self.report(reply["ids"] == answer, f"the same answer in f32: {reply['text']!r}")
        for precision in TOWER_TOLERANCES:
            self.check_stages(scenario.model, [hub_folder(scenario.model)], path, precision)

    def check_colours(self, model: str) -> None:
        print(f"\n== {model}, discs", flush=True)
        for colour in questions.COLOURS:
            scenario = Scenario(model, colour, "What colour is the circle?", (f"{colour}.png",))
            text = self.ask(scenario)["text"]
            named = [each for each in questions.COLOURS if each in text.lower()]
            self.report(named == [colour], f"the {colour} disc: {text!r}")

    def check_knowledge(self, model: str) -> None:
        print(f"\n== {model}, a known answer", flush=True)
        scenario = Scenario(model, "capital", "What is the capital of France?")
        texts = {self.ask(scenario)["text"] for _ in range(3)}
        self.report(len(texts) == 1 and "Paris" in min(texts), f"three runs give {texts}")

    def check_file(self, scenario: Scenario, kind: str) -> None:
        files = [gguf_file(self.work, scenario.model, kind)]
        model: list[object] = [files[0]]
        if scenario.pictures:
            files.append(gguf_file(self.work, scenario.model, TOWER_TYPES[kind], tower=True))
            model += ["--mmproj", files[1]]
        label = kind + (f", mmproj {TOWER_TYPES[kind]}" if scenario.pictures else "")
        print(f"\n== {scenario.model}, {label}", flush=True)

        exact = questions.exact_recording(self.work, scenario, files)
        self.check_stages(f"{scenario.model}, GGUF", model, exact, "f32")

        logits = peer_logits(files[0], exact)
        row = [scenario.model, label]
        original = questions.sampled_recording(self.work, scenario)
        for recording in (original, exact):
            ours = self.stages(model, recording)["logits"]["mean_kl"]
            theirs = mean_kl(recording, logits)
            row += [f"{ours:.2e}", f"{theirs:.2e}"]

        # Only the second is the engine's own error. The first is nearly all the file's.
        passed = ours <= (KL_TOLERANCE if kind == "F16" else theirs)
        self.report(passed, f"mean KL from the file in f32: {ours:.2e} (llama.cpp {theirs:.2e})")
        self.file_rows.append(row)

    def print_tables(self) -> None:
        measures = {"tower": "Tower, relative L2", "logits": "Logits, relative L2", "kl": "Mean KL"}
        rows = [
            [*key, *(f"{worst[measure]:.1e}" if measure in worst else "" for measure in measures)]
            for key, worst in self.worst.items()
        ]
        print_table(["Worst case", "Precision", *measures.values()], rows)

        headings = [f"Mean KL over {questions.FORCED_TOKENS} tokens", "File"]
        headings += ["sinew, from the original", "llama.cpp", "sinew, from the file in f32"]
        print_table([*headings, "llama.cpp"], self.file_rows)

    def finish(self) -> None:
        self.print_tables()
        print(f"\n{sum(self.results)} of {len(self.results)} checks passed")
        sys.exit(0 if self.results and all(self.results) else 1)


def main() -> None:
    parts = ("answers", "discs", "gguf")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="a folder for about 3 GB of files")
    parser.add_argument("--models", nargs="+", choices=HUB_NAMES, default=list(HUB_NAMES))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--types", nargs="+", choices=TYPES, default=TYPES)
    options = parser.parse_args()

    transformers.logging.disable_progress_bar()
    comparison = Comparison(options.sinew.resolve(), options.work)
    for model in options.models:
        scenarios = [each for each in questions.SCENARIOS if each.model == model]
        for scenario in scenarios if "answers" in options.parts else []:
            comparison.check_answer(scenario)
        if "answers" in options.parts:
            comparison.check_knowledge(model)
        if "discs" in options.parts and any(each.pictures for each in scenarios):
            comparison.check_colours(model)
        if "gguf" in options.parts and model in questions.FORCED_SCENARIOS:
            for kind in options.types:
                comparison.check_file(questions.FORCED_SCENARIOS[model], kind)

    comparison.finish()


if __name__ == "__main__":
    main()
