"""Errors as they leave the library."""

import contextlib
from collections.abc import Iterator

from freqpairs.errors import FreqpairsError
from freqpairs.options import as_keywords
from freqpairs.stages.runtime import plain_errors


@contextlib.contextmanager
def library_errors() -> Iterator[None]:
    """Messages are written for the command line. A caller of the library gets them with its own keywords."""
    try:
        with plain_errors():
            yield
    except FreqpairsError as error:
        raise type(error)(as_keywords(str(error))) from None
