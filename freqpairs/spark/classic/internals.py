"""Every use of PySpark's private names and of the JVM's own objects. Any release of Spark may change them."""

import contextlib
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import RDD, SparkConf, SparkContext
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession

from freqpairs.spark.remote_files import escape_glob

_S3_CLIENT = "org.apache.hadoop.fs.s3a.S3AFileSystem"


def active_context() -> SparkContext | None:
    return SparkContext._active_spark_context


def is_stopped(context: SparkContext) -> bool:
    return context._jsc is None


def start_jvm(settings: Mapping[str, str]) -> None:
    """Start the JVM without a context. Only then does a SparkConf hold the settings of spark-defaults.conf."""
    SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(list(settings.items())))


def jvm_process() -> "subprocess.Popen[bytes] | None":
    """The JVM, if PySpark started it."""
    return getattr(SparkContext._gateway, "proc", None)


def mute_jvm(context: SparkContext) -> None:
    """Drop what the JVM prints to its standard error from now on. Its log keeps the stream that it began with."""
    nowhere = java_class(context, "java.io.ByteArrayOutputStream")()
    java_class(context, "java.lang.System").setErr(java_class(context, "java.io.PrintStream")(nowhere))


def close_connection() -> None:
    """Close this thread's connection to the JVM. Its next call opens another."""
    SparkContext._gateway._gateway_client.get_thread_connection().close()  # type: ignore[union-attr]


def java_class(context: SparkContext, name: str) -> Any:
    return getattr(context._jvm, name)


def hadoop_settings(context: SparkContext) -> Any:
    return context._jsc.hadoopConfiguration()


def session_hadoop_settings(session: SparkSession) -> Any:
    return session._jsparkSession.sessionState().newHadoopConf()


def without_prefetch(uri: str, settings: Any) -> str:
    """Change `settings`, and return a URI under which Hadoop then fetches no more of the file than is read.

    Its S3 client fetches up to 128 MB ahead in a text file. As it keeps one client for each scheme, one with other
    settings needs another scheme. A delegation token would not be found under that.
    """
    if not uri.startswith("s3a:") or settings.get("fs.s3a.impl", _S3_CLIENT) != _S3_CLIENT:
        return uri
    if any(settings.getValByRegex(r"^fs\.s3a\..*delegation\.token\.binding$").values()):
        return uri
    settings.set("fs.s3a-plain.impl", _S3_CLIENT)
    settings.set("fs.s3a-plain.impl.disable.cache", settings.get("fs.s3a.impl.disable.cache", "false"))
    settings.set("fs.s3a.input.stream.type", "classic")
    return uri.replace("s3a", "s3a-plain", 1)


@contextlib.contextmanager
def own_call_site(context: SparkContext) -> Iterator[None]:
    """Keep PySpark from replacing the names of the enclosed jobs with a line of code."""
    from pyspark.traceback_utils import SCCallSiteSync

    with SCCallSiteSync(context):
        yield


def never_spill(rdd: RDD[Any]) -> None:
    """Keep reduceByKey from spilling when the worker is large. That is slow, and no help with few keys."""
    rdd._memory_limit = lambda: 1 << 30  # type: ignore[method-assign]


def sql_settings(session: SparkSession) -> dict[str, str]:
    """The session's SQL settings. They come as one string, as each call to the JVM takes time."""
    lines = session._jsparkSession.conf().getAll().mkString("\0").split("\0")
    entries = (line.partition(" -> ") for line in lines)
    return {key: value for key, _, value in entries if key.startswith("spark.sql.")}


def session_with(session: SparkSession, settings: Mapping[str, object]) -> SparkSession:
    """A copy of the session with other settings, so that the caller's stay as they are."""
    # A new session makes itself the active one, which must be undone.
    earlier = SparkSession._activeSession, SparkSession._instantiatedSession
    copy = SparkSession(session.sparkContext, session._jsparkSession.cloneSession())
    SparkSession._activeSession, SparkSession._instantiatedSession = earlier
    for key, value in settings.items():
        copy.conf.set(key, str(value))
    return copy


def arrow_batches(frame: DataFrame) -> RDD[bytes] | None:
    """The serialized batches that Spark's own Arrow export runs on, or None if this Spark lacks them."""
    try:
        return RDD(frame._jdf.toArrowBatchRdd().toJavaRDD(), frame.sparkSession.sparkContext, NoOpSerializer())
    except Py4JJavaError:
        raise
    except (Py4JError, AttributeError):
        return None


def records(session: SparkSession, runs: Sequence[tuple[str, int, int]], record_bytes: int) -> RDD[bytes] | None:
    """`binaryRecords` with a partition for each file, position and number of records. None if this Spark lacks it.

    Spark would cut files its own way, and fail at a last record that is not whole. So it is given an empty stand-in to
    cut, and each of the partitions is then replaced.
    """
    context, settings = session.sparkContext, session_hadoop_settings(session)
    for end in ("min", "max"):
        settings.set(f"mapreduce.input.fileinputformat.split.{end}size", str(record_bytes))
    uris = {uri: without_prefetch(uri, settings) for uri in {uri for uri, _, _ in runs}}
    try:
        with tempfile.NamedTemporaryFile(prefix="freqpairs-") as stand_in:
            stand_in.truncate(len(runs) * record_bytes)
            pattern = escape_glob(stand_in.name).replace(",", "?")  # Hadoop would split the path at a comma.
            outer = context._jsc.sc().binaryRecords(f"file:{pattern}", record_bytes, settings)
            reader = outer.dependencies().head().rdd()
            partitions = reader.partitions()
        new_path = java_class(context, "org.apache.hadoop.fs.Path")
        new_split = java_class(context, "org.apache.hadoop.mapreduce.lib.input.FileSplit")
        new_partition = java_class(context, "org.apache.spark.rdd.NewHadoopPartition")
        for number, (uri, start, count) in zip(range(len(partitions)), runs, strict=True):
            file = new_path(uris[uri])
            hosts = None
            if uri.startswith("hdfs:"):  # The task should run where its bytes are.
                blocks = file.getFileSystem(settings).getFileBlockLocations(file, start, 1)
                hosts = blocks[0].getHosts() if len(blocks) else None
            split = new_split(file, start, count * record_bytes, hosts)
            partitions[number] = new_partition(reader.id(), number, split)
        return RDD(outer.toJavaRDD(), context, NoOpSerializer())
    except Py4JJavaError:
        raise
    except (Py4JError, TypeError):
        return None


def stored_bytes(frame: DataFrame) -> int:
    """Spark's estimate of the size of a DataFrame. It is huge where Spark knows nothing."""
    return int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))


def stored_at(frame: DataFrame) -> Iterator[str]:
    """The files and folders that the DataFrame's sources were given, also through views."""
    for leaf in _elements(frame._jdf.queryExecution().analyzed().collectLeaves()):
        if _class_name(leaf) == "HiveTableRelation":
            yield leaf.tableMeta().location().getPath()
        elif _class_name(leaf) == "LogicalRelation" and _is_file_relation(leaf.relation()):
            yield from (path.toString() for path in _elements(leaf.relation().location().rootPaths()))
        elif _class_name(leaf) == "DataSourceV2Relation":
            location = leaf.table().properties().get("location")
            if location:
                yield location


def plain_parquet_bytes(frame: DataFrame) -> int | None:
    """The size of the files, if the DataFrame is no more than some columns of Parquet, read with no options."""
    # This makes a new plan, as the DataFrame's own may be older than its cache.
    plan = frame.select("*")._jdf.queryExecution().optimizedPlan()
    if _class_name(plan) == "Project":
        if any(_class_name(column) != "AttributeReference" for column in _elements(plan.projectList())):
            return None
        plan = plan.child()
    if _class_name(plan) != "LogicalRelation":
        return None
    relation = plan.relation()
    if _class_name(relation) != "HadoopFsRelation":
        return None
    options = set(relation.options().keys().mkString("\0").lower().split("\0")) - {"", "path", "paths", "mergeschema"}
    if options or not relation.partitionSchema().isEmpty():
        return None
    # A subclass does not count: those of Delta and the like hide some of a file's rows.
    if _class_name(relation.fileFormat()) != "ParquetFileFormat":
        return None
    return int(relation.location().sizeInBytes())


def _class_name(node: Any) -> str:
    return str(node.getClass().getSimpleName())


def _is_file_relation(relation: Any) -> bool:
    """Whether it is Spark's relation over files, or extends that as Delta's does."""
    return "HadoopFsRelation" in (_class_name(relation), relation.getClass().getSuperclass().getSimpleName())


def _elements(sequence: Any) -> list[Any]:
    """A Scala sequence as a list."""
    return [sequence.apply(index) for index in range(sequence.size())]
