"""`--report`: one self-contained HTML page about a result."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from freqpairs.analysis.report import page
from freqpairs.analysis.report.content import page_data
from freqpairs.backends.paths import LocalPath
from freqpairs.errors import UsageError
from freqpairs.io.output.files import AtomicFile
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary


class ReportFile:
    """It is made before any counting, so that a report that cannot be written costs no run."""

    def __init__(self, path: str) -> None:
        self._file = AtomicFile(path, "--report", _require_report)
        self._library = page.chart_library()

    def render(self, rows: ResultRows, summary: Summary, items: Callable[[], pa.Table] | None = None) -> str:
        """`items` gives the counts of the items, which the rows of `recommend` lack."""
        with rows.backend.stage("report"):
            # The page of scores has no charts, and so does without their library.
            return page.render(page_data(rows, summary, items), "" if summary.holdout else self._library)

    def save(self, html: str) -> None:
        with self._file.draft() as file:
            file.write(html.encode())


def _require_report(path: LocalPath) -> None:
    """A report replaces nothing but an earlier report."""
    if not page.is_report(Path(path.local)):
        raise UsageError(f"{path} exists and is not a freqpairs report. Remove it, or choose another name")
