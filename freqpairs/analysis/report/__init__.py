"""`--report`: one self-contained HTML page about a result."""

import os
import re
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from freqpairs.analysis.report import page
from freqpairs.analysis.report.content import page_data
from freqpairs.backends.paths import LocalPath
from freqpairs.errors import RunError, UsageError, excerpt, redact
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


class ReportFile:
    """Made before any counting, so that a report that cannot be written costs no run."""

    def __init__(self, path: str) -> None:
        self._name = excerpt(redact(path))
        if _URL.match(path):
            raise UsageError(f"--report writes to the driver's disk, but {self._name} is a URL. Give a local path")
        if not os.path.basename(path) or os.path.isdir(path):
            raise UsageError(f"--report needs a file, but {self._name} is a folder. Add a name, such as report.html")
        self._path = Path(os.path.realpath(path))
        try:
            self._refuse_other_files()
            nearest = next(folder for folder in self._path.parents if folder.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise UsageError(f"cannot write the report {self._name}: {error.strerror}. Choose another folder") from None
        self._library = page.chart_library()

    def render(self, rows: ResultRows, summary: Summary, items: Callable[[], pa.Table] | None = None) -> str:
        """`items` gives the counts of the items, which the rows of `recommend` lack."""
        with rows.backend.stage("report"):
            # The page of scores has no charts, and so does without their library.
            return page.render(page_data(rows, summary, items), "" if summary.holdout else self._library)

    def save(self, html: str) -> None:
        try:
            self._refuse_other_files()  # one may have appeared during a long run
            self._replace_with(html.encode())
        except OSError as error:
            raise RunError(f"cannot write the report {self._name}: {error.strerror}") from None

    def _refuse_other_files(self) -> None:
        if self._path.exists() and not page.is_report(self._path):
            raise UsageError(f"{self._name} exists and is not a freqpairs report. Remove it, or choose another name")

    def _replace_with(self, content: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".freqpairs-{uuid.uuid4().hex}")
        try:
            draft.touch(0o600 if self._path.exists() else 0o666)
            draft.write_bytes(content)
            if self._path.exists():
                LocalPath(str(draft)).copy_access(LocalPath(str(self._path)))
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)
