import csv
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from freqpairs.cli import main
from freqpairs.spark import launch

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    if sys.platform == "win32":
        pytest.skip("on Windows, only runs in process are tested")
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.python.unix.domain.socket.enabled": "true",
        "spark.sql.shuffle.partitions": "2",
        "spark.local.dir": str(tmp_path_factory.mktemp("s")),  # short, as sockets go there too
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # `viewfs://elsewhere/` is this disk under another scheme, so it is read and written as HDFS would be.
        "spark.hadoop.fs.viewfs.mounttable.elsewhere.linkFallback": "file:///",
    }
    if server := os.environ.get("FREQPAIRS_TEST_CONNECT"):  # see tests/services/run.py
        session = SparkSession.builder.remote(server).config("spark.sql.shuffle.partitions", 2).getOrCreate()
    else:
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@dataclass
class Outcome:
    """What one command did."""

    status: int
    out: str
    err: str
    folder: Path

    @property
    def summary(self):
        assert self.status == 0, self.err
        return json.loads((self.folder / "_summary.json").read_text())

    @property
    def rows(self):
        kind = self.summary["output"]["format"]
        if kind == "parquet":
            return pq.read_table(self.folder).to_pylist()
        rows = []
        for part in sorted(self.folder.glob("part-*")):
            with part.open(newline="", encoding="utf-8") as file:
                rows += csv.DictReader(file) if kind == "csv" else map(json.loads, file)
        return rows

    @property
    def pairs(self):
        return {(row["item_a"], row["item_b"]): row["pair_count"] for row in self.rows}

    def refused(self, *words):
        """Assert exit status 2, a message with these words, and no output."""
        assert self.status == 2, self.err
        message = self.err[self.err.index("freqpairs: error:") :]
        assert [word for word in words if word not in message] == [], message
        assert message.count("\n") == 1
        assert not self.folder.exists()


@pytest.fixture(params=["local", "spark"])
def backend(request):
    """A test that asks for this runs once on each backend, and so do its `cli` and `source`."""
    return request.param


@pytest.fixture(autouse=True)
def on_spark(request, monkeypatch):
    """Whether this test runs on Spark. Any other stays in process, and gets the tests' Spark only if it must."""
    wanted = "backend" in request.fixturenames and request.getfixturevalue("backend") == "spark"
    monkeypatch.setattr(launch, "is_at_hand", lambda: wanted and bool(request.getfixturevalue("spark")))
    monkeypatch.setattr(launch, "start_context", lambda *_: request.getfixturevalue("spark").sparkContext)
    return wanted


@pytest.fixture
def source(on_spark, request):
    """What the library takes for files, or for an Arrow table, on this test's backend."""

    def of(data):
        if not on_spark:
            return data
        spark = request.getfixturevalue("spark")
        if not isinstance(data, pa.Table):
            return freqpairs.read(spark, data)
        from freqpairs.spark.frames import spark_schema

        return spark.createDataFrame([tuple(row.values()) for row in data.to_pylist()], spark_schema(data.schema))

    return of


@pytest.fixture
def cli(tmp_path_factory, capsys):
    """Run the command line in this process, by default with a new `--output`."""

    def run(*arguments, output=True):
        folder = tmp_path_factory.mktemp("run") / "out" if isinstance(output, bool) else output
        capsys.readouterr()
        status = main([*map(str, arguments), *(["--output", str(folder)] if output else [])])
        return Outcome(status, *capsys.readouterr(), Path(folder))

    return run


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
