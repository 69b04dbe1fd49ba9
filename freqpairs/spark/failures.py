"""Turn Spark's failures into short errors that name the cause and a remedy."""

import contextlib
import re
from collections.abc import Callable, Iterator

from freqpairs import errors
from freqpairs.errors import FreqpairsError, RunError, UsageError, excerpt, printable, redact

# An error of ours shows as text where it could not travel as a value: in SQL, or on the way into a DataFrame.
_OUR_ERROR = re.compile(r"freqpairs\.errors\.(\w+): (.*)")
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)|(PYTHON_VERSION_MISMATCH)")
_OUT_OF_MEMORY = re.compile(r"OutOfMemoryError|MemoryError|OOMKilled|exceeding \w* ?memory limits|worker exited unexp")
_UNREADABLE = re.compile(
    r"(?:error while reading file|Could not read footer for file:)(?: FileStatus\{path=| )([^\s;]+)"
)
# These are Spark's names for faults in a query or its data, which the user must mend.
_REFUSED = re.compile(
    r"\[(?:TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|DATA_SOURCE_NOT_FOUND|PATH_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|"
    r"LOCATION_ALREADY_EXISTS|COLUMN_ALREADY_EXISTS|PARSE_SYNTAX_ERROR|INVALID_IDENTIFIER|UNSUPPORTED_DATA_TYPE\w*|"
    r"CANNOT_MERGE_\w+|CAST_INVALID_INPUT|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP)[\w.]*\].*|Failed to find data source.*"
)
_CAUSE = re.compile(r"^(?:Caused by: |: )?[\w.$]*(?:Error|Exception)\b.*", re.MULTILINE)


@contextlib.contextmanager
def plain_errors(scratch_folder: Callable[[], str] | None = None) -> Iterator[None]:
    """Replace what Spark raises, which is a page of two stack traces, with its cause.

    `scratch_folder` gives the folder to name if a disk is full.
    """
    try:
        yield
    except ConnectionRefusedError:
        raise RunError(
            "Spark's JVM has ended, most likely because the system ran out of memory and killed it. Lower "
            "--task-memory, or give the run more memory"
        ) from None
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("py4j", "pyspark"):
            raise
        # The original is not chained, as Spark's text may hold credentials.
        raise explain(str(error), scratch_folder() if scratch_folder else "") from None


def explain(failure: str, scratch: str = "") -> FreqpairsError:
    """The error to raise for the text of a failure on Spark."""
    if ours := _OUR_ERROR.search(failure):
        error_type: Callable[[str], FreqpairsError] = getattr(errors, ours[1])
        return error_type(printable(ours[2].partition(" SQLSTATE: ")[0]))
    if missing := _MISSING_MODULE.search(failure):
        return unfit_executors(f"has no {missing[1]}" if missing[1] else "is not the driver's version")
    cause = _root_cause(failure)
    if "No space left on device" in failure:
        place = f" ({scratch})" if scratch else ""
        return RunError(
            f"a disk is full: most likely that of Spark's scratch folder{place}, or else that of "
            "the output. Free some space, or move the scratch folder with SPARK_LOCAL_DIRS or spark.local.dir"
        )
    if "SparkContext was shut down" in failure:
        return RunError(
            "Spark was stopped from outside, as a cluster manager does when executors keep failing to start. For the "
            "cause, give --verbose or read the manager's logs"
        )
    if _OUT_OF_MEMORY.search(failure):
        return RunError(
            f"a task died, most likely for lack of memory ({cause}). Lower --task-memory, raise --partitions "
            "or --min-count, or give Spark more memory (spark.executor.memory and spark.executor.memoryOverhead)"
        )
    if unreadable := _UNREADABLE.search(failure):
        file = printable(redact(unreadable[1].rstrip(".")))
        return UsageError(f"cannot read {file}: {cause}. If it was cut short or damaged, copy or write it again")
    if refused := _REFUSED.search(failure):
        return UsageError(printable(redact(refused[0].partition(" SQLSTATE: ")[0]))[:600])
    return RunError(f"Spark failed: {cause}")


def _root_cause(failure: str) -> str:
    """The last exception that a stack trace names, or else the first line of the text."""
    causes = _CAUSE.findall(failure)
    line = causes[-1] if causes else failure.strip().partition("\n")[0]
    return printable(redact(line.removeprefix("Caused by: ").removeprefix(": ")))[:600]


def unfit_executors(fault: str) -> UsageError:
    return UsageError(
        f"the executors' Python {fault}. Install freqpairs there (with Spark Connect, on the server), or pack the "
        "environment with scripts/pack-env.sh or freqpairs-pack-env, and ship it with spark-submit --archives "
        "(see docs/deployment.md)"
    )


def refused_condition(text: str, error: Exception) -> UsageError:
    reason = re.split(r" SQLSTATE|; line \d|;?\n", str(error).strip())[0]
    return UsageError(printable(redact(f"--where {excerpt(text)} is not a condition on this input: {reason}")))
