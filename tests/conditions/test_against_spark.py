from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from freqpairs.errors import UsageError
from tests.conditions.cleaning import clean
from tests.conditions.helpers import bound
from tests.conditions.random_conditions import UNTYPED, random_sql, random_table


@pytest.fixture
def session(spark):
    """Generating code for so many conditions would take longer than interpreting them."""
    settings = {
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.ansi.enabled": "true",
        "spark.sql.legacy.timeParserPolicy": "CORRECTED",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.subexpressionElimination.enabled": "false",
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield spark
    for key in settings:
        spark.conf.unset(key)


def test_arrow_and_spark_keep_the_same_rows(session, tmp_path):
    random = Random(1)
    table = random_table(random, 120)
    cleaned = {name: clean(table[name]) if name in UNTYPED else table[name] for name in table.column_names}
    pq.write_table(pa.table(cleaned), tmp_path / "rows.parquet")
    frame = session.read.parquet(str(tmp_path / "rows.parquet"))

    texts = list(dict.fromkeys(random_sql(random) for _ in range(900)))
    answered, refused = [], []
    for text in texts:
        # The opposite is checked too, as a mask does not tell false from null.
        test, opposite = (bound(each, table, UNTYPED) for each in (text, f"NOT ({text})"))
        try:
            if not test.needs_spark:
                pairs = zip(test.mask(table), opposite.mask(table), strict=True)
                answered.append((text, test.spark_sql, [True if yes else False if no else None for yes, no in pairs]))
        except UsageError as error:
            # Spark 3.5 rounds infinity to the largest integer. Later releases refuse it, as is done here.
            if not (session.version.startswith("3.") and "cannot round" in str(error)):
                refused.append(test.spark_sql)
    assert len(answered) > max(400, 0.75 * len(texts))

    for start in range(0, len(answered), 100):
        batch = answered[start : start + 100]
        rows = frame.selectExpr(f"array({', '.join(sql for _, sql, _ in batch)})").collect()
        for index, (text, _, ours) in enumerate(batch):
            assert ours == [row[0][index] for row in rows], text
    for sql in refused[:10]:
        with pytest.raises(Exception, match=r"OVERFLOW|BY_ZERO|CAST_INVALID|OUT_OF_RANGE|UsageError"):
            frame.selectExpr(sql).collect()


@pytest.mark.parametrize("untyped", [["gift"], []])
def test_text_as_true_or_false(session, untyped):
    table = pa.table({"gift": ["true", "F", "Yes", "0", None]})
    for text in ("gift = true", "gift in (false)", "coalesce(gift, false) <> true"):
        test = bound(text, table, untyped)
        rows = session.createDataFrame(table.to_pylist(), "gift string").selectExpr(test.spark_sql).collect()
        assert test.mask(table).tolist() == [bool(row[0]) for row in rows], text
