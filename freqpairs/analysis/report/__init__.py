"""`--report`: one self-contained HTML page about a result."""

from freqpairs.errors import UsageError
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.runtime import Run
from freqpairs.summary import Summary


class Report:
    def __init__(self, path: str, command: str) -> None:
        raise UsageError("--report is not available yet")

    def write(self, run: Run, rows: ResultRows, summary: Summary) -> None:
        raise NotImplementedError
