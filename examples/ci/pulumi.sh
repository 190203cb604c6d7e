#!/usr/bin/env bash
# Previews a stack and checks it. On a pull request, write `comment` for `check`.
#
# usage: pulumi.sh STACK [PLANLINT_OPTION]...
set -euo pipefail

stack=${1:?name a stack}
shift
pulumi preview --stack "$stack" --json --show-sames --show-replacement-steps |
  planlint check --stack "$stack" "$@"
