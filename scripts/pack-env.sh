#!/usr/bin/env bash
# Pack the Python packages that freqpairs needs, for executors that lack them:
#   scripts/pack-env.sh [FILE.tar.gz] [--with PACKAGE]
# This finds the same Python as submit.sh, and pack_env.py does the rest. See docs/deployment.md.
set -eu

scripts=$(CDPATH='' cd -P "$(dirname "$0")" && pwd)
# shellcheck source=scripts/find-tools.sh
. "$scripts/find-tools.sh"

exec "$python" "$scripts/pack_env.py" "$@"
