#!/usr/bin/env bash
# Plans every unit below the working directory, and makes one report. Arguments go to planlint.
# On a pull request, write `comment` for `check`.
set -euo pipefail

# Plans hold secrets, and one from an earlier run must not be taken for today's.
plans=$(mktemp -d)
trap 'rm -rf "$plans"' EXIT

terragrunt run --all --non-interactive --json-out-dir "$plans" -- plan -input=false >&2
planlint check "$plans" --expect-stack "$(terragrunt find)" "$@"
