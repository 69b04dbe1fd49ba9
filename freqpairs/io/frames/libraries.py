"""Tell which library a table belongs to. None of them is imported unless the caller has already done so."""

from typing import Any

import pyarrow as pa

from freqpairs.errors import UsageError


def library_of(data: object) -> str | None:
    """Return "pandas" or "polars", "arrow" for any other table that exports Arrow data, or else None."""
    for base in type(data).__mro__:
        library = base.__module__.partition(".")[0]
        if library in ("pandas", "polars") and base.__name__ in ("DataFrame", "LazyFrame"):
            return library
    return "arrow" if hasattr(data, "__arrow_c_stream__") else None


def package_of(data: object) -> str | None:
    """Return "pandas", "polars" or "scipy" if the object's class comes from there, or derives from one that does."""
    packages = (base.__module__.partition(".")[0] for base in type(data).__mro__)
    return next((package for package in packages if package in ("pandas", "polars", "scipy")), None)


def is_lazy_frame(data: object) -> bool:
    return library_of(data) == "polars" and hasattr(type(data), "collect")


def in_library(table: pa.Table, library: str | None) -> Any:
    """Convert a result to the kind of table that the caller gave."""
    if library == "polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pandas() if library == "pandas" else table


def rereadable(data: Any) -> Any:
    """Read a stream into a table, because a run may have to read its input twice."""
    if library_of(data) in ("pandas", "polars") or isinstance(data, pa.Table):
        return data
    try:
        return pa.table(data)
    except (pa.ArrowException, TypeError):
        raise UsageError(f"expected a table with columns, but got {type(data).__name__}") from None
