"""Applies scenarios with the real engine, and keeps what each one did."""

import dataclasses
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import oracle
from .batch import Batch, engine, errors, part_of, scenario_of, write
from .generator import Scenario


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
    def __init__(self, store: Path, batch: int, jobs: int) -> None:
        self.store = store
        self.batch = batch
        self.jobs = jobs

    def run(self, scenarios: list[Scenario]) -> list[Run]:
        """Returns a result for each scenario, and applies only those that are not in the store."""
        missing = [one for one in scenarios if not (self.folder(one) / "observed").exists()]
        batches = []
        for stages in sorted({len(one.stages) for one in missing}):
            alike = [one for one in missing if len(one.stages) == stages]
            batches += [alike[at : at + self.batch] for at in range(0, len(alike), self.batch)]
        batches.sort(key=lambda batch: batch[0].recipe.seed)
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(self.record, batches))
        return [self.load(one) for one in scenarios]

    def folder(self, scenario: Scenario) -> Path:
        digest = hashlib.sha256(json.dumps(scenario.stages).encode()).hexdigest()
        return self.store / f"{scenario.name}-{digest[:12]}"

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
        with engine() as stack:
            batch = Batch(stack, scenarios)
            for stage in list(scenarios[0].stages)[:-1]:
                batch.prepare(stage)
            plan = batch.plan()
            earlier = oracle.owners(stack.dir)
            log = batch.apply()
            files = list(oracle.observe(stack.dir, earlier, log))
        failures = errors(log)
        # One scenario's error may have stopped another's steps. That one is applied again.
        stopped = set(map(scenario_of, oracle.unfinished(log))) - set(failures) if failures else ()
        if stopped:
            self.record([one for one in scenarios if one.name in stopped])
        for one in (one for one in scenarios if one.name not in stopped):
            if one.name in batch.refused:
                self.save(Run(one, self.folder(one), "refused", batch.refused[one.name], []))
                continue
            own = [file for file in files if scenario_of(file.path) == one.name]
            status = "failed" if one.name in failures else "ok"
            run = Run(one, self.folder(one), status, failures.get(one.name, ""), own)
            self.save(run, plan if len(scenarios) == 1 else part_of(plan, one.name))
