#!/usr/bin/env bash
# Run freqpairs through spark-submit:
#   scripts/submit.sh [spark-submit options] -- mine INPUT... [options]
# This finds a Python, and freqpairs.cli.submit does the rest. See docs/deployment.md.
set -eu

self=$0
while [ -L "$self" ]; do # This follows links, as macOS has no readlink -f.
    target=$(readlink "$self")
    case $target in
        /*) self=$target ;;
        *) self=$(dirname "$self")/$target ;;
    esac
done
scripts=$(CDPATH='' cd -P "$(dirname "$self")" && pwd)
# shellcheck source=scripts/find-tools.sh
. "$scripts/find-tools.sh"

run_tool freqpairs.cli.submit scripts/submit.sh "$@"
