"""Spark stays behind its backend, and leaves a caller's workers as it found them."""

import ast
import gc
import os
from pathlib import Path

import pytest

import freqpairs
from freqpairs.errors import UsageError
from freqpairs.spark.launch import backend_of

PACKAGE = Path(freqpairs.__file__).parent
SPARK = PACKAGE / "spark"


def nodes_of(path):
    return ast.walk(ast.parse(path.read_text()))


def test_private_names_of_spark_are_in_one_module():
    def foreign_names(path):
        private = [node for node in nodes_of(path) if isinstance(node, ast.Attribute) and node.attr.startswith("_")]
        own = {node.name for node in nodes_of(path) if isinstance(node, ast.FunctionDef)} | {"_replace"}
        own |= {node.attr for node in private if ast.unparse(node.value) == "self"}
        return {node.attr for node in private if not node.attr.endswith("__")} - own

    assert [path.name for path in SPARK.rglob("*.py") if foreign_names(path)] == ["internals.py"]


def test_an_error_of_ours_arrives_whole_and_fails_no_task(spark, tmp_path):
    message = "two\nlines SQLSTATE: and java.lang.OutOfMemoryError"

    def refuse(number):
        if number == 1:
            raise UsageError(message)
        return number % 2, number

    backend = backend_of(spark)
    refused = backend.parallelize([[0], [1], [2]]).map(refuse)
    for data in (refused, refused.cache().coalesce(1), refused.shuffle(2), refused.reduce_by_key(max, 2).map(str)):
        with pytest.raises(UsageError) as raised:  # outside a stage, where a failed job would raise Spark's own error
            data.collect()
        assert str(raised.value) == message
    backend.release()


def test_a_callers_workers_are_left_as_they_were(spark, save):
    def state(_):
        return gc.get_threshold(), gc.get_freeze_count(), gc.isenabled(), os.environ.get("OPENBLAS_NUM_THREADS")

    def states():
        return set(spark.sparkContext.parallelize(range(8), 8).map(state).collect())

    before = states()
    freqpairs.mine(freqpairs.read(spark, save("b.dat", "a b\n" * 9)), min_count=1, partitions=4).unpersist()
    assert states() == before
    assert {(threshold[0] < 10_000, frozen < 10_000) for threshold, frozen, *_ in before} == {(True, True)}
