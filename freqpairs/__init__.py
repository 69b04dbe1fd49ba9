"""Exact frequent item pairs in massive transaction data, in this process or on Apache Spark."""

from typing import TYPE_CHECKING

from freqpairs.commands import COUNTING_COMMANDS
from freqpairs.errors import FreqpairsError as FreqpairsError
from freqpairs.errors import RunError as RunError
from freqpairs.errors import UsageError as UsageError
from freqpairs.summary import Summary as Summary
from freqpairs.summary import read_summary as read_summary

_FUNCTIONS = "load", "read", *COUNTING_COMMANDS

if TYPE_CHECKING:
    from freqpairs.api.signatures import *  # noqa: F403
else:
    __all__ = ["FreqpairsError", "RunError", "Summary", "UsageError", "read_summary", *_FUNCTIONS]

    def __getattr__(name: str) -> object:
        # NumPy and Arrow load on first use, so that the command line can answer --help without them.
        if name not in _FUNCTIONS:
            raise AttributeError(f"module 'freqpairs' has no attribute {name!r}")
        from freqpairs.api import FUNCTIONS

        return FUNCTIONS[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
