"""Writes `--report`, which is one self-contained HTML page about a result.

`content` gathers what the page holds, after `item_index` and `choice` have picked the rows of a large result;
`evaluation` does so for the scores of `evaluate`. `page` joins that with the markup, the style and the scripts in this
folder. In the browser, main.js is where the page starts.
"""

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
    """The file that a report goes to. It is checked before any counting, so that a bad path does not cost a run."""

    def __init__(self, path: str) -> None:
        self._file = AtomicFile(path, "--report", _require_report)
        self._library = page.chart_library()

    def render(self, rows: ResultRows, summary: Summary, items: Callable[[], pa.Table] | None = None) -> str:
        """Return the page's HTML. `items` gives the counts of the items, for a result whose rows lack them."""
        with rows.backend.stage("report"):
            # The page of scores has no charts, and so does without their library.
            library = "" if summary.holdout else self._library
            return page.render(page_data(rows, summary, items), library)

    def save(self, html: str) -> None:
        with self._file.draft() as file:
            file.write(html.encode())


def _require_report(path: LocalPath) -> None:
    """A report replaces nothing but an earlier report."""
    if not page.is_report(Path(path.local)):
        raise UsageError(f"{path} exists and is not a freqpairs report. Remove it, or choose another name")
