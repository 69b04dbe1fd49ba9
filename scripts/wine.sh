#!/usr/bin/env bash
# Run Windows' own Python under Wine, with this checkout on its path:
#
#     scripts/wine.sh -m freqpairs mine examples/baskets.csv --min-count 20
#     scripts/wine.sh -m pytest tests/backends
#
# The first call installs Wine (with apt, as root), Python (from conda-forge) and the packages' Windows wheels.
# All but Wine go to $FREQPAIRS_WINE, by default ~/.cache/freqpairs-wine. Delete that folder to start afresh.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
cache=${FREQPAIRS_WINE:-${XDG_CACHE_HOME:-$HOME/.cache}/freqpairs-wine}

export WINEPREFIX=$cache/prefix WINEDEBUG=-all
export WINEDLLOVERRIDES="mscoree=;mshtml="  # or Wine would offer to install .NET and a browser

install_wine() {
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends wine wine64 binutils-mingw-w64-x86-64
}

install_python() {
    # Rattler is a conda client that pip can install, so the machine needs neither conda nor micromamba.
    python3 -m venv "$cache/tools"
    "$cache/tools/bin/pip" install -q "py-rattler==0.28.*"
    "$cache/tools/bin/python" - "$cache" <<'PYTHON'
import asyncio, os, sys
import rattler

async def install(cache):
    records = await rattler.solve(["conda-forge"], ["python=3.11"], platforms=["win-64", "noarch"])
    await rattler.install(records, f"{cache}/python", platform=rattler.Platform("win-64"), show_progress=False)

asyncio.run(install(sys.argv[1]))
os._exit(0)  # Rattler's threads can crash an interpreter that is shutting down.
PYTHON
}

set_up_wine() {
    wine winecfg -v win10  # The packages need a later Windows than Wine's default.
    # Code in Rust, such as the workbook reader, takes random bytes from a system library that Wine 8 lacks.
    # This library of the same name passes the call on to an older function that does the same.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$cache/forward.def"
    x86_64-w64-mingw32-ld --shared --entry 0 "$cache/forward.def" -o "$cache/python/bcryptprimitives.dll"
}

# pip reads a requirement's conditions as on this system, so they are dropped. On Windows, pytest needs colorama.
requirements() {
    python3 - "$checkout/pyproject.toml" <<'PYTHON'
import sys, tomllib

project = tomllib.load(open(sys.argv[1], "rb"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["report"]:
    if not requirement.startswith("pyspark"):
        print(requirement.partition(";")[0])
print("colorama", "pytest", "pytest-xdist", "openpyxl", sep="\n")
PYTHON
}

install_packages() {
    rm -rf "$cache/packages" "$cache/installed.txt"
    "$cache/tools/bin/pip" install -q --no-compile --target "$cache/packages" --only-binary=:all: \
        --platform win_amd64 --python-version 3.11 -r "$cache/wanted.txt"
    echo "Z:$cache/packages" >"$cache/python/Lib/site-packages/packages.pth"
}

mkdir -p "$cache"
(
    flock 9
    if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-ld >/dev/null; then
        install_wine
    fi
    if [ ! -e "$cache/python-is-installed" ]; then
        install_python
        set_up_wine
        touch "$cache/python-is-installed"
    fi 9>&-
    requirements >"$cache/wanted.txt"
    if ! cmp -s "$cache/wanted.txt" "$cache/installed.txt"; then
        install_packages
        cp "$cache/wanted.txt" "$cache/installed.txt"
    fi
) 9>"$cache/lock" </dev/null >&2

# Wine's C runtime lacks functions that NumPy calls, so the one that comes with Python is used.
WINEDLLOVERRIDES+=";ucrtbase=n,b"
# Wine shows the root folder as drive Z.
export PYTHONPATH=Z:$checkout WINEPATH="Z:$cache/python;Z:$cache/python/Library/bin"
# Under Wine, Python cannot start with a regular file as its output, so it is given pipes.
{ wine "$cache/python/python.exe" "$@" 2>&1 >&3 | cat >&2; } 3>&1 | cat
