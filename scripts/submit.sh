#!/usr/bin/env bash
# Run freqpairs through spark-submit:
#   scripts/submit.sh [spark-submit options] -- mine INPUT... [options]
# This finds Spark and Python, and submit.py does the rest. See docs/deployment.md.
set -eu

self=$0
while [ -L "$self" ]; do # macOS has no readlink -f
    target=$(readlink "$self")
    case $target in
        /*) self=$target ;;
        *) self=$(dirname "$self")/$target ;;
    esac
done
scripts=$(CDPATH='' cd -P "$(dirname "$self")" && pwd)
# shellcheck source=scripts/find-tools.sh
. "$scripts/find-tools.sh"

FREQPAIRS_SPARK_SUBMIT=$spark_submit exec "$python" "$scripts/submit.py" "$@"
