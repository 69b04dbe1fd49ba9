"""Pack freqpairs and the packages it needs, as installed here, for spark-submit --archives. Uses no network.

The archive holds neither Python nor PySpark. The executors must have this machine's operating system and
processor type, a C library at least as new as these packages need, /bin/sh, and on their PATH the same minor
version of Python, which needs no packages.
"""

import argparse
import io
import re
import shlex
import sys
import tarfile
import tomllib
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from freqpairs.cli.submit.package import PACKAGE_FOLDER, package_files

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

# Spark gives its workers its own PySpark, which must match its jars.
_FROM_SPARK = {"pyspark", "py4j"}
# These parts of the packages are never used, and leaving them out keeps the archive small.
_UNUSED = "../", "pandas/tests/", "numba/tests/", "numba/cuda/tests/", "pyarrow/tests/", "pyarrow/include/"
_LAUNCHER = f"""#!/bin/sh
# The machine's own Python, with the packed packages in place of its own (-S).
packages=$(CDPATH='' cd "$(dirname "$0")/../packages" && pwd)
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$packages"
for python in python{VERSION} python3; do
    if "$python" -S -c 'import sys; sys.exit(not sys.version.startswith("{VERSION}."))' 2>/dev/null; then
        exec "$python" -S "$@"
    fi
done
echo "freqpairs: error: the packed environment needs Python {VERSION} on this machine's PATH" >&2
exit 1
"""


def main(program: str = "freqpairs-pack-env") -> None:
    """Pack what this process's arguments ask for. Messages call the tool `program`."""
    parser = argparse.ArgumentParser(prog=program, description=__doc__)
    parser.add_argument(
        "archive", nargs="?", default="environment.tar.gz", type=Path, help="the file to write (default: %(default)s)"
    )
    parser.add_argument(
        "--with", dest="more", action="append", default=[], metavar="PACKAGE", help="also pack this installed package"
    )
    arguments = parser.parse_args()
    archive = arguments.archive
    # From a plain .tar, Spark cannot run bin/python.
    if not archive.name.endswith((".tar.gz", ".tgz")):
        parser.error("the archive's name must end in .tar.gz or .tgz, by which Spark knows to unpack it")
    try:
        packages = with_dependencies([*declared_requirements(), *arguments.more])
        write_archive(archive, packages)
    except metadata.PackageNotFoundError as error:
        parser.error(f"{sys.executable} has no {error.name}. Install it, or activate the environment that has it")
    except OSError as error:
        parser.error(f"cannot write {archive}: {error.strerror}")
    print(f"Packed {', '.join(sorted(packages))} ({archive.stat().st_size >> 20} MB).")
    print(f"The executors need Python {VERSION} on their PATH, and this machine's system and processor type. Run:")
    submit = program.replace("pack-env", "submit")
    print(f"  {submit} --master URL --archives {shlex.quote(f'{archive}#environment')} -- mine ...")


def declared_requirements() -> list[str]:
    """What freqpairs requires. A checkout has that in its pyproject.toml, and need not be installed."""
    project_file = PACKAGE_FOLDER.with_name("pyproject.toml")
    if project_file.is_file():
        project = tomllib.loads(project_file.read_text()).get("project", {})
        if project.get("name") == "freqpairs":
            return list(project["dependencies"])
    return metadata.requires("freqpairs") or []


def with_dependencies(requirements: list[str]) -> dict[str, metadata.Distribution]:
    """The installed packages that meet the requirements, and all that those require in turn, by name."""
    packages: dict[str, metadata.Distribution] = {}
    while requirements:
        requirement, _, condition = requirements.pop().partition(";")
        name = re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
        if name in packages or name in _FROM_SPARK or "extra" in condition:
            continue
        try:
            packages[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            if condition:  # It is for another platform, or pip would have installed it.
                continue
            raise
        requirements += packages[name].requires or []
    return packages


def files_of(packages: dict[str, metadata.Distribution]) -> Iterator[tuple[Path, str]]:
    """Each file of these packages and of freqpairs, with its name in the archive."""
    for name, package in packages.items():
        if not package.files:
            sys.exit(f"freqpairs: error: {name} does not list its files. Install it with pip, in a virtual environment")
        for file in package.files:
            if not file.as_posix().startswith(_UNUSED):
                yield Path(file.locate()), file.as_posix()
    yield from package_files()


def write_archive(path: Path, packages: dict[str, metadata.Distribution]) -> None:
    """Write a draft and rename it, so that a failure leaves no half of an archive."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with tarfile.open(draft, "w:gz", dereference=True, compresslevel=1) as archive:  # This level is quickest.
            launcher = tarfile.TarInfo("bin/python")
            launcher.size = len(_LAUNCHER)
            launcher.mode = 0o755
            archive.addfile(launcher, io.BytesIO(_LAUNCHER.encode()))
            for file, name in files_of(packages):
                if file.is_file():
                    archive.add(file, f"packages/{name}")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
