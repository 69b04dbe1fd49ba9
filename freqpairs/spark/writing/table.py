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
# These formats replace a table in one commit.
_ATOMIC = "delta", "iceberg"
# In replacing a table, Delta forgets even how long to keep its history.
_CARRIED_OVER = re.compile(r"delta\.(\w+RetentionDuration|enable\w+)")


class TableDestination:
    """A catalog table that is checked before the counting, and filled after it."""

    def __init__(self, backend: SparkBackend, name: str, input_table: str | None, *, overwrite: bool) -> None:
        """Check that a result can go there, and restore the earlier one if a run was killed in replacing it."""
        spark = backend.session
        parts = name_parts(name)
        self._backend = backend
        self._spark = spark
        self._overwrite = overwrite
        self._shown = excerpt(redact(name))
        self._parts = parts
        self._name = quoted_name(parts)
        self._old = self._sibling("old")
        # A Delta table can be named by its folder, as in delta.`/shop/pairs`.
        is_folder = len(parts) == 2 and parts[0] == "delta" and "/" in parts[1]
        self._folder = backend.path(parts[1]) if is_folder else None
        if input_table and self._full_name(name_parts(input_table)) == self._full_name(parts):
            raise UsageError(f"the output table {self._shown} is the input. Name another")
        if not self._folder:
            if not re.fullmatch(r"\w+", parts[-1], re.ASCII):  # Hive would refuse it only after it is written.
                raise UsageError(f"the name of the output table {self._shown} may hold only letters, digits and '_'")
            if len(parts) > 1 and not spark.catalog.databaseExists(quoted_name(parts[:-1])):
                raise UsageError(f"the database of the output table {self._shown} does not exist. Create it first")
            if not self._exists() and spark.catalog.tableExists(self._old):
                self._rename(self._old, self._name)
        self._require_replaceable()

    def publish(self, rows: ResultRows, summary: Summary) -> None:
        """Create or replace the table, with the summary as one of its properties."""
        frame = to_frame(self._backend, rows.tables, rows.schema)
        exists = self._require_replaceable()
        format = self._format(exists)
        if format is not None and format not in _ATOMIC:
            self._swap(frame, rows.count, summary)
            return
        writer = frame.writeTo(self._name)
        if format:
            writer = writer.using(format)
        carried = {key: value for key, value in self._properties(exists).items() if _CARRIED_OVER.fullmatch(key)}
        for key, value in (carried | {SUMMARY_PROPERTY: summary.to_json()}).items():
            writer = writer.tableProperty(key, value)
        if exists:
            writer.replace()
        else:
            writer.create()

    def _format(self, exists: bool) -> str | None:
        """The format of the table, or else the one that a new table gets. None if that is up to its catalog."""
        if self._folder:
            return "delta"
        if exists:
            return described(self._spark, self._name).get("Provider", "").lower()
        if self._full_name(self._parts)[0] == "spark_catalog":
            return str(self._spark.conf.get("spark.sql.sources.default")).lower()
        return None

    def _swap(self, frame: DataFrame, count: int, summary: Summary) -> None:
        """Write a draft table, set the earlier result aside, and give the draft its name."""
        draft = self._sibling(f"new_{uuid.uuid4().hex[:12]}")
        try:
            frame.write.saveAsTable(draft)
            arrived = self._spark.table(draft).count()
            if arrived != count:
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
        """Return whether the table exists. If it does, it must hold a result, and `overwrite` must be on."""
        exists = self._exists()
        folder_has_files = self._folder and self._folder.exists() and self._folder.children()
        if not exists and not folder_has_files:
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
        if self._folder:
            return (self._folder / "_delta_log").exists()
        return self._spark.catalog.tableExists(self._name)

    def _properties(self, exists: bool) -> dict[str, str]:
        if not exists:
            return {}
        return {row[0]: row[1] for row in self._spark.sql(f"SHOW TBLPROPERTIES {self._name}").collect()}

    def _full_name(self, parts: list[str]) -> list[str]:
        """The name in lower case, with the current catalog and database in front where it leaves them out."""
        catalog = self._spark.catalog
        if len(parts) == 2 and parts[0] in (each.name for each in catalog.listCatalogs()):
            return [part.lower() for part in parts]
        missing = max(0, 3 - len(parts))
        current = [catalog.currentCatalog(), catalog.currentDatabase()][:missing]
        return [part.lower() for part in (*current, *parts)]

    def _sibling(self, role: str) -> str:
        return quoted_name([*self._parts[:-1], f"{self._parts[-1]}__freqpairs_{role}"])

    def _rename(self, old: str, new: str) -> None:
        self._spark.sql(f"ALTER TABLE {old} RENAME TO {new}")

    def _drop(self, name: str) -> None:
        self._spark.sql(f"DROP TABLE IF EXISTS {name}")
