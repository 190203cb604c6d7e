"""Says what an apply did to the files, from the disk, the engine's state and its log.

It never sees a plan. Two paths are one file if the operating system resolves them alike.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Owner:
    address: str
    path: Path
    content: str
    # False for a deposed or tainted object, which nobody expects to keep.
    live: bool


@dataclass
class Observation:
    """What became of one file that a resource manages after the apply."""

    path: str
    owners: list[str]
    # The addresses that managed it before, and for which the apply ran a delete.
    deleters: list[str]
    # The owners for which the apply ran a create.
    writers: list[str]
    lost: bool
    # It is there, but without the content that one of its owners wrote.
    overwritten: bool

    @property
    def contested(self) -> bool:
        """Whether the apply touched it, and more than one address has or had it."""
        return bool(self.deleters or self.writers) and len({*self.deleters, *self.owners}) > 1

    @property
    def at_risk(self) -> bool:
        """Whether it was deleted for an address that did not write it again."""
        return self.contested and not set(self.deleters) <= set(self.writers)

    @property
    def raced(self) -> bool:
        """Whether a write and another address's step met, so that their order decided the end."""
        return bool(self.writers) and len({*self.deleters, *self.writers}) > 1


def owners(folder: Path) -> list[Owner]:
    """Returns every file object in the folder's state."""
    state = json.loads((folder / "terraform.tfstate").read_text())
    found = []
    for resource in state["resources"]:
        if resource["mode"] != "managed" or not resource["type"].startswith("local_"):
            continue
        block = ".".join(filter(None, (resource.get(at) for at in ("module", "type", "name"))))
        for instance in resource["instances"]:
            key = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
            values = instance["attributes"]
            live = "deposed" not in instance and instance.get("status") != "tainted"
            path = (folder / values["filename"]).resolve()
            found.append(Owner(block + key, path, values["content"], live))
    return found


def observe(folder: Path, earlier: list[Owner], log: list[dict[str, Any]]) -> Iterator[Observation]:
    """Looks at the disk after an apply. `log` is what `apply -json` printed."""
    steps: dict[str, set[str]] = defaultdict(set)
    renamed = {}
    for event in log:
        if event["type"] == "apply_complete":
            steps[event["hook"]["action"]].add(event["hook"]["resource"]["addr"])
        elif old := event.get("change", {}).get("previous_resource"):
            renamed[old["addr"]] = event["change"]["resource"]["addr"]
    former: dict[Path, set[str]] = defaultdict(set)
    for owner in earlier:
        former[owner.path].add(renamed.get(owner.address, owner.address))
    current: dict[Path, list[Owner]] = defaultdict(list)
    for owner in owners(folder):
        if owner.live:
            current[owner.path].append(owner)
    for path, sharing in current.items():
        addresses = {owner.address for owner in sharing}
        deleters = former[path] & steps["delete"]
        writers = addresses & steps["create"]
        text = path.read_text() if path.exists() else None
        yield Observation(
            path=path.name,
            owners=sorted(addresses),
            deleters=sorted(deleters),
            writers=sorted(writers),
            lost=text is None,
            overwritten=text is not None and any(owner.content != text for owner in sharing),
        )


def unfinished(log: list[dict[str, Any]]) -> set[str]:
    """Returns the addresses at which an apply announced a step and finished none."""
    steps = ("create", "update", "replace", "delete")
    announced = (event["change"] for event in log if event["type"] == "planned_change")
    finished = (event["hook"] for event in log if event["type"] == "apply_complete")
    due = {change["resource"]["addr"] for change in announced if change["action"] in steps}
    return due - {hook["resource"]["addr"] for hook in finished}
