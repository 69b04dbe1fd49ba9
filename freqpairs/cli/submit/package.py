"""The files of freqpairs itself, as they are shipped to a cluster."""

import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).resolve().parents[2]
APPLICATION_NAME = "frequent_pairs.py"


class Shipment:
    """The two files that spark-submit is given: the package as a zip, and the application that runs it."""

    def __init__(self, folder: Path) -> None:
        self.package = folder / "freqpairs.zip"
        self.application = folder / APPLICATION_NAME

    def write(self) -> None:
        with zipfile.ZipFile(self.package, "w") as archive:
            for file, name in package_files():
                # The entries have no timestamps, so that the same sources give the same bytes.
                archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED)
        # It is copied because Python puts a script's folder on its path, where our modules would hide others.
        shutil.copyfile(PACKAGE_FOLDER / "__main__.py", self.application)


def package_files() -> Iterator[tuple[Path, str]]:
    """Each file of the package, with its name in an archive."""
    for file in sorted(PACKAGE_FOLDER.rglob("*")):
        name = file.relative_to(PACKAGE_FOLDER.parent)
        if file.is_file() and "__pycache__" not in name.parts:
            yield file, name.as_posix()
