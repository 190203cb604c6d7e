"""Takes many scenarios through their stages in one working directory.

They share no name, file or dependency, and each gets only its own part of the plan.
"""

import contextlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from workspace import LAB, LabError, Workspace, installed, server, workspace

from .generator import Scenario

PROVIDERS = ("local", "null", "random")
SCENARIO_NAME = re.compile(r"(?<![A-Za-z0-9])(s\d+(?:x[0-9a-f]{6})?)_")
# Logging and collecting garbage are much of what the engine and its providers cost.
LOGS = ("TF_LOG", "TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK")
THRIFT = {"GOGC": "800", "GOMAXPROCS": "2", **dict.fromkeys(LOGS, "off")}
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
Event = dict[str, Any]


@contextlib.contextmanager
def engine() -> Iterator[Workspace]:
    """Yields a workspace whose providers stay running, so no command hashes or starts them."""
    with workspace() as stack, contextlib.ExitStack() as servers:
        stack.env |= THRIFT | {"PLUGIN_UNIX_SOCKET_DIR": str(stack.dir.parent)}
        attached = {}
        for name in PROVIDERS:
            folder = installed(LAB / "current/plugins/registry.opentofu.org/hashicorp" / name)
            argv = [str(max(folder.glob("*/*/terraform-provider-*"))), "-debug"]
            started = server(argv, stack.env, r"TF_REATTACH_PROVIDERS='(.*)'", stack.dir)
            (attached[f"hashicorp/{name}"],) = json.loads(servers.enter_context(started)).values()
        stack.env["TF_REATTACH_PROVIDERS"] = json.dumps(attached)
        yield stack


class Batch:
    """A scenario that the engine refuses is dropped, and the others go on."""

    def __init__(self, stack: Workspace, scenarios: list[Scenario]) -> None:
        self.stack = stack
        self.scenarios = scenarios
        self.refused: dict[str, str] = {}

    def prepare(self, stage: str) -> None:
        """Applies an early stage. Only the apply of `interrupted` may fail."""
        failures = errors(self.planned(stage, "apply", "-auto-approve"))
        if stage == "before":
            self.drop(failures)

    def plan(self) -> dict[str, Any]:
        self.planned("after", "plan", "-out=saved.plan")
        plan: dict[str, Any] = json.loads(self.stack.run("show", "-json", "saved.plan").stdout)
        return plan

    def apply(self) -> list[Event]:
        return self.logged("apply", "saved.plan")

    def logged(self, command: str, *args: str) -> list[Event]:
        done = self.stack.run(command, "-json", *args, check=False)
        log = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        if done.returncode and not errors(log):
            raise LabError(f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return log

    def planned(self, stage: str, *command: str) -> list[Event]:
        """Runs a command that starts with a plan, until that plan succeeds."""
        while True:
            self.stage(stage)
            log = self.logged("get")
            if not errors(log):
                log = self.logged(*command)
                if not errors(log) or any(event["type"] == "apply_start" for event in started(log)):
                    return log
            culprits = errors(log)
            if culprits.keys() <= self.refused.keys():
                raise LabError(f"no new scenario is to blame: {culprits}")
            self.drop(culprits)

    def stage(self, stage: str) -> None:
        for old in list(self.stack.dir.rglob("*.tf")):
            old.unlink()
        shutil.rmtree(self.stack.dir / "in", ignore_errors=True)
        write(self.stack.dir, {"empty.tf": ""})
        for one in self.scenarios:
            if one.name not in self.refused:
                write(self.stack.dir, one.stages[stage])

    def drop(self, culprits: dict[str, str]) -> None:
        self.refused = culprits | self.refused
        path = self.stack.dir / "terraform.tfstate"
        if culprits and path.exists():
            state = json.loads(path.read_text())
            kept = [one for one in state["resources"] if scenario_of(one["name"]) not in culprits]
            path.write_text(json.dumps(state | {"resources": kept}))


def started(log: list[Event]) -> Iterable[Event]:
    """Leaves out the reads, which a plan logs in the same way as an apply."""
    return (event for event in log if event.get("hook", {}).get("action") != "read")


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def scenario_of(text: str) -> str | None:
    found = SCENARIO_NAME.search(text)
    return found[1] if found else None


def errors(log: list[Event]) -> dict[str, str]:
    """Returns the engine's first error about each scenario. One about none raises `LabError`."""
    found: dict[str, str] = {}
    for diagnostic in (event.get("diagnostic", {}) for event in log):
        if diagnostic.get("severity") == "error":
            name = scenario_of(json.dumps(diagnostic))
            if name is None:
                raise LabError(f"the engine failed: {diagnostic}")
            found.setdefault(name, f"{diagnostic['summary']}: {diagnostic['detail']}"[:400])
    return found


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
