#!/usr/bin/env bash
# Pack the Python packages that freqpairs needs, for executors that lack them:
#   scripts/pack-env.sh [FILE.tar.gz] [--with PACKAGE]
# This finds the same Python as submit.sh, and pack_env.py does the rest. See docs/deployment.md.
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

exec "$python" "$scripts/pack_env.py" "$@"
