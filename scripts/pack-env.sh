#!/usr/bin/env bash
# Pack the Python packages that freqpairs needs, for executors that lack them:
#   scripts/pack-env.sh [FILE.tar.gz] [--with PACKAGE]
# This finds the same Python as submit.sh, and freqpairs.cli.submit.pack_env does the rest. See docs/deployment.md.
set -eu

scripts=$(CDPATH='' cd -P "$(dirname "$0")" && pwd)
# shellcheck source=scripts/find-tools.sh
. "$scripts/find-tools.sh"

run_tool freqpairs.cli.submit.pack_env scripts/pack-env.sh "$@"
