"""Adds verdicts up, and says whether they meet the goals."""

from collections import Counter

from .judge import CLOBBER, LOSS_RULES, Verdict
from .runner import Run

OUTCOMES = ("came true", "race", "apply failed", "false alarm")
CERTAINTIES = ("certain", "likely", "possible")
LEAST_TRUE = 0.99
MOST_LISTED = 12


def print_runs(runs: list[Run]) -> None:
    statuses = Counter(run.status for run in runs)
    files = [file for run in runs for file in run.files]
    lost = [file for file in files if file.lost]
    print(
        f"{len(runs)} scenarios: {statuses['ok']} applied, {statuses['failed']} failed in the "
        f"apply, {statuses['refused']} refused by the engine. "
        f"{sum(map(is_harmless, runs))} were harmless.\n"
        f"{len(files)} files: {len(lost)} lost ({sum(file.contested for file in lost)} with "
        f"several addresses involved), {sum(file.overwritten for file in files)} overwritten, "
        f"{sum(file.contested and not file.lost for file in files)} contested and still there."
    )


def is_harmless(run: Run) -> bool:
    return run.status == "ok" and not any(file.lost or file.contested for file in run.files)


def print_verdicts(mode: str, verdicts: list[Verdict]) -> bool:
    """Returns whether the goals are met. A run that lost no file has shown nothing, and fails."""
    counts = Counter((a.rule, a.certainty, a.outcome) for one in verdicts for a in one.alarms)
    missed = sum(len(one.missed) for one in verdicts)
    true, false = (counts[CLOBBER, "certain", outcome] for outcome in ("came true", "false alarm"))
    harmless = [one for one in verdicts if is_harmless(one.run)]
    noisy = [one for one in harmless if any(alarm.rule in LOSS_RULES for alarm in one.alarms)]
    print(f"\n## {mode}\n")
    print(f"Lost files that no finding names: {missed}")
    print(f"Contested files that no finding names: {sum(len(one.unwarned) for one in verdicts)}")
    print(f"Certain clobbers that came true: {true} of {true + false}")
    print(f"Harmless scenarios with a warning or error of loss: {len(noisy)} of {len(harmless)}")
    print(f"The same for any rule: {sum(bool(one.alarms) for one in harmless)}\n")
    print(f"| rule | certainty | {' | '.join(OUTCOMES)} |\n|{'---|' * (2 + len(OUTCOMES))}")
    others = sorted({rule for rule, _, _ in counts} - set(LOSS_RULES))
    for rule in (*LOSS_RULES, *others):
        for certainty in CERTAINTIES:
            row = [counts[rule, certainty, outcome] for outcome in OUTCOMES]
            if any(row):
                print(f"| {rule} | {certainty} | {' | '.join(map(str, row))} |")
    print()
    for kind in sorted({kind for one in verdicts for kind in one.disagreements()}):
        seeds = [one.run.scenario.recipe.seed for one in verdicts if kind in one.disagreements()]
        print(f"{kind} ({len(seeds)}): seeds", *seeds[:MOST_LISTED])
    return not missed and true > 0 and true >= LEAST_TRUE * (true + false)
