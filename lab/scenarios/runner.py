"""Applies scenarios with the real engine, many to a run, and keeps what each one did.

Scenarios in a run share no name, file or dependency. Each gets only its own part of the plan.
"""

import dataclasses
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from workspace import LabError, Workspace, workspace

from . import oracle
from .generator import Scenario

SCENARIO_NAME = re.compile(r"(?<![A-Za-z0-9])(s\d+(?:x[0-9a-f]{6})?)_")
# Logging, encrypting local sockets and collecting garbage are half of what the engine costs.
THRIFT = {
    "GOGC": "800",
    "TF_DISABLE_PLUGIN_TLS": "1",
    **dict.fromkeys(("TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"), "off"),
}
# The lists and maps of a plan that have an entry per resource or module.
PARTS = (
    "resource_changes",
    "resource_drift",
    "relevant_attributes",
    "planned_values.root_module.resources",
    "planned_values.root_module.child_modules",
    "prior_state.values.root_module.resources",
    "prior_state.values.root_module.child_modules",
    "configuration.root_module.resources",
    "configuration.root_module.module_calls",
    "configuration.provider_config",
)


@dataclasses.dataclass
class Run:
    """One scenario's result. The folder holds `plan.json` beside the source that was planned."""

    scenario: Scenario
    folder: Path
    # `ok`, `failed` if the last apply did, or `refused` if the engine made no plan.
    status: str
    error: str
    files: list[oracle.Observation]


class Runner:
    def __init__(self, cache: Path, batch: int, jobs: int) -> None:
        self.cache = cache
        self.batch = batch
        self.jobs = jobs

    def run(self, scenarios: list[Scenario]) -> list[Run]:
        """Returns a result for each scenario, and applies only those that are not in the cache."""
        missing = [one for one in scenarios if not (self.folder(one) / "observed").exists()]
        # An interruption costs its whole batch one more apply, so those scenarios go together.
        missing.sort(key=lambda one: len(one.stages))
        batches = [missing[at : at + self.batch] for at in range(0, len(missing), self.batch)]
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(self.record, batches))
        return [self.load(one) for one in scenarios]

    def folder(self, scenario: Scenario) -> Path:
        digest = hashlib.sha256(json.dumps(scenario.stages).encode()).hexdigest()
        return self.cache / f"{scenario.name}-{digest[:12]}"

    def load(self, scenario: Scenario) -> Run:
        folder = self.folder(scenario)
        saved = json.loads((folder / "observed").read_text())
        files = [oracle.Observation(**file) for file in saved["files"]]
        return Run(scenario, folder, saved["status"], saved["error"], files)

    def save(self, run: Run, plan: object = None) -> None:
        write(run.folder, run.scenario.stages["after"] | {"plan.json": json.dumps(plan)})
        files = [dataclasses.asdict(file) for file in run.files]
        observed = {"status": run.status, "error": run.error, "files": files}
        (run.folder / "observed.new").write_text(json.dumps(observed, indent=2))
        (run.folder / "observed.new").replace(run.folder / "observed")

    def record(self, scenarios: list[Scenario]) -> None:
        with workspace() as stack:
            stack.env |= THRIFT
            batch = Batch(stack, scenarios)
            batch.prepare("before")
            if any("interrupted" in one.stages for one in scenarios):
                batch.prepare("interrupted")
            batch.plan("after")
            plan = json.loads(stack.run("show", "-json", "saved.plan").stdout)
            earlier = oracle.owners(stack.dir)
            log = stack.run("apply", "-json", "saved.plan", check=False).stdout
            files = list(oracle.observe(stack.dir, earlier, log))
        failures = errors(log)
        for one in scenarios:
            if one.name in batch.refused:
                self.save(Run(one, self.folder(one), "refused", batch.refused[one.name], []))
                continue
            own = [file for file in files if scenario_of(file.path) == one.name]
            status = "failed" if one.name in failures else "ok"
            run = Run(one, self.folder(one), status, failures.get(one.name, ""), own)
            self.save(run, plan if len(scenarios) == 1 else part_of(plan, one.name))


class Batch:
    """Takes scenarios through their stages together, and drops those that the engine refuses."""

    def __init__(self, stack: Workspace, scenarios: list[Scenario]) -> None:
        self.stack = stack
        self.scenarios = scenarios
        self.refused: dict[str, str] = {}

    def prepare(self, stage: str) -> None:
        self.plan(stage)
        failures = errors(self.stack.run("apply", "-json", "saved.plan", check=False).stdout)
        if stage == "before":
            self.refused |= failures

    def plan(self, stage: str) -> None:
        while True:
            self.stage(stage)
            done = self.stack.run("init", "-json", check=False)
            if not done.returncode:
                done = self.stack.run("plan", "-json", "-out=saved.plan", check=False)
            if not done.returncode:
                return
            culprits = errors(done.stdout)
            if culprits.keys() <= self.refused.keys():
                raise LabError(f"no new scenario is to blame:\n{done.stdout[-3000:]}{done.stderr}")
            self.refused = culprits | self.refused
            self.forget(culprits)

    def stage(self, stage: str) -> None:
        for old in list(self.stack.dir.rglob("*.tf")):
            old.unlink()
        shutil.rmtree(self.stack.dir / "in", ignore_errors=True)
        write(self.stack.dir, {"empty.tf": ""})
        for one in self.scenarios:
            if one.name not in self.refused:
                write(self.stack.dir, one.stages.get(stage, one.stages["before"]))

    def forget(self, names: Iterable[str]) -> None:
        path = self.stack.dir / "terraform.tfstate"
        if path.exists():
            state = json.loads(path.read_text())
            kept = [one for one in state["resources"] if scenario_of(one["name"]) not in names]
            path.write_text(json.dumps(state | {"resources": kept}))


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def scenario_of(text: str) -> str | None:
    found = SCENARIO_NAME.search(text)
    return found[1] if found else None


def errors(log: str) -> dict[str, str]:
    """Returns the engine's first error about each scenario. One about none raises `LabError`."""
    found: dict[str, str] = {}
    for diagnostic in diagnostics(log):
        name = scenario_of(json.dumps(diagnostic))
        if name is None:
            raise LabError(f"the engine failed: {diagnostic}")
        found.setdefault(name, f"{diagnostic['summary']}: {diagnostic['detail']}"[:400])
    return found


def diagnostics(log: str) -> Iterator[dict[str, Any]]:
    events = (json.loads(line) for line in log.splitlines() if line.startswith("{"))
    for event in events:
        if event.get("diagnostic", {}).get("severity") == "error":
            yield event["diagnostic"]


def part_of(plan: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns the plan without what belongs to other scenarios."""
    own = dict(plan)
    for path in PARTS:
        *outer, last = path.split(".")
        holder = own
        for step in outer:
            holder[step] = holder = dict(holder.get(step, {}))
        entries = holder.get(last)
        if isinstance(entries, dict):
            holder[last] = {k: v for k, v in entries.items() if scenario_of(k) in (name, None)}
        elif entries:
            holder[last] = [
                one for one in entries if scenario_of(one.get("address") or one["resource"]) == name
            ]
    return own
