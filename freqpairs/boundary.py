"""What the library checks of its callers, and how its errors reach them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from freqpairs.errors import FreqpairsError, UsageError
from freqpairs.options import as_keywords
from freqpairs.stages.runtime import plain_errors, require_classic_spark


@contextlib.contextmanager
def library_errors() -> Iterator[None]:
    """Messages are written for the command line. A caller of the library gets them with its own keywords."""
    try:
        with plain_errors():
            yield
    except FreqpairsError as error:
        raise type(error)(as_keywords(str(error))) from None


def require_frame(data: Any, expectation: str) -> None:
    if not hasattr(data, "sparkSession"):
        raise UsageError(f"{expectation}, but got {type(data).__module__}.{type(data).__name__}")
    require_classic_spark(data.sparkSession)
    if data.isStreaming:
        raise UsageError(f"{expectation}, but got a stream. Call it on each batch, in foreachBatch")
