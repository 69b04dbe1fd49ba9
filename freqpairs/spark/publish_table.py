"""Put a result in a catalog table.

Delta and Iceberg replace a table in one commit. For any other, Spark's own overwrite drops the old table first, so
tables are swapped by name.
"""

import re
import uuid

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from freqpairs.errors import RunError, UsageError, excerpt, redact
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.catalog import described, name_parts, quoted_name, sql_text
from freqpairs.spark.frames import to_frame
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

SUMMARY_PROPERTY = "freqpairs.summary"
_ATOMIC = "delta", "iceberg"
# In replacing a table, Delta forgets even how long to keep its history.
_CARRIED_OVER = re.compile(r"delta\.(\w+RetentionDuration|enable\w+)")


class TableDestination:
    def __init__(self, backend: SparkBackend, name: str, input_table: str | None, *, overwrite: bool) -> None:
        """Check that a result can go there, and restore the earlier one if a run was killed in replacing it."""
        self._backend, spark = backend, backend.session
        self._spark, self._shown, self._overwrite = spark, excerpt(redact(name)), overwrite
        self._parts = parts = name_parts(name)
        self._name, self._old = quoted_name(parts), self._sibling("old")
        self._folder = backend.path(parts[1]) if len(parts) == 2 and parts[0] == "delta" and "/" in parts[1] else None
        if input_table and self._full_name(name_parts(input_table)) == self._full_name(parts):
            raise UsageError(f"the output table {self._shown} is the input. Name another")
        if not self._folder:
            if not re.fullmatch(r"\w+", parts[-1], re.ASCII):  # or else Hive would refuse it once it is written
                raise UsageError(f"the name of the output table {self._shown} may hold only letters, digits and '_'")
            if len(parts) > 1 and not spark.catalog.databaseExists(quoted_name(parts[:-1])):
                raise UsageError(f"the database of the output table {self._shown} does not exist. Create it first")
            if not self._exists() and spark.catalog.tableExists(self._old):
                self._rename(self._old, self._name)
        self._require_replaceable()

    def publish(self, rows: ResultRows, summary: Summary) -> None:
        frame, exists = to_frame(self._backend, rows.tables, rows.schema), self._require_replaceable()
        format = self._format(exists)
        if format is not None and format not in _ATOMIC:
            self._swap(frame, rows.count, summary)
            return
        writer = frame.writeTo(self._name)
        writer = writer.using(format) if format else writer
        carried = {key: value for key, value in self._properties(exists).items() if _CARRIED_OVER.fullmatch(key)}
        for key, value in (carried | {SUMMARY_PROPERTY: summary.to_json()}).items():
            writer = writer.tableProperty(key, value)
        (writer.replace if exists else writer.create)()

    def _format(self, exists: bool) -> str | None:
        """That of the table, or else the one that a new table gets. None if that is up to its catalog."""
        if self._folder:
            return "delta"
        if exists:
            return described(self._spark, self._name).get("Provider", "").lower()
        is_sparks = self._full_name(self._parts)[0] == "spark_catalog"
        return str(self._spark.conf.get("spark.sql.sources.default")).lower() if is_sparks else None

    def _swap(self, frame: DataFrame, count: int, summary: Summary) -> None:
        draft = self._sibling(f"new_{uuid.uuid4().hex[:12]}")
        try:
            frame.write.saveAsTable(draft)
            if (arrived := self._spark.table(draft).count()) != count:
                raise RunError(
                    f"{arrived:,} of the {count:,} rows arrived, so the executors do not share the catalog's "
                    "folder. Put its warehouse on HDFS, an object store or a shared disk"
                )
            self._spark.sql(
                f"ALTER TABLE {draft} SET TBLPROPERTIES ('{SUMMARY_PROPERTY}' = {sql_text(summary.to_json())})"
            )
            if self._require_replaceable():
                self._drop(self._old)
                self._rename(self._name, self._old)
            try:
                self._rename(draft, self._name)
            except AnalysisException:
                if not self._exists() and self._spark.catalog.tableExists(self._old):
                    self._rename(self._old, self._name)
                raise
            self._drop(self._old)
        finally:
            self._drop(draft)

    def _require_replaceable(self) -> bool:
        """Whether the table is there. It may be, with `overwrite`, if it holds a result."""
        exists = self._exists()
        if not (exists or (self._folder and self._folder.exists() and self._folder.children())):
            return False
        if SUMMARY_PROPERTY not in self._properties(exists):
            raise UsageError(
                f"the table {self._shown} already exists and is not a freqpairs result, so even --overwrite leaves it "
                "alone. Name another"
            )
        if not self._overwrite:
            raise UsageError(f"the table {self._shown} already exists. Give --overwrite to replace it, or name another")
        return True

    def _exists(self) -> bool:
        return (self._folder / "_delta_log").exists() if self._folder else self._spark.catalog.tableExists(self._name)

    def _properties(self, exists: bool) -> dict[str, str]:
        return (
            {row[0]: row[1] for row in self._spark.sql(f"SHOW TBLPROPERTIES {self._name}").collect()} if exists else {}
        )

    def _full_name(self, parts: list[str]) -> list[str]:
        catalog = self._spark.catalog
        if len(parts) == 2 and parts[0] in (each.name for each in catalog.listCatalogs()):
            return [part.lower() for part in parts]
        current = [catalog.currentCatalog(), catalog.currentDatabase()][: max(0, 3 - len(parts))]
        return [part.lower() for part in (*current, *parts)]

    def _sibling(self, role: str) -> str:
        return quoted_name([*self._parts[:-1], f"{self._parts[-1]}__freqpairs_{role}"])

    def _rename(self, old: str, new: str) -> None:
        self._spark.sql(f"ALTER TABLE {old} RENAME TO {new}")

    def _drop(self, name: str) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {name}")
