from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from freqpairs.errors import UsageError
from tests.conditions.helpers import bound

TABLE = pa.table(
    {
        "n": pa.array([1, None, 2**31 - 1], pa.int32()),
        "byte": pa.array([0, 200, 255], pa.uint8()),
        "id": pa.array([0, 2**63, 2**64 - 1], pa.uint64()),
        "x": [float("nan"), -0.0, 1.5],
        "code": pa.array(["007", " 7", "10"], pa.large_string()),
        "kind": pa.array(["a", None, "b"]).dictionary_encode(),
        "nothing": pa.nulls(3),
        "day": [date(2024, 3, 1), date(2024, 3, 2), date(9999, 12, 31)],
        "at": pa.array([datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in (0, 15, 23)], pa.timestamp("ms", "+01:00")),
        "shop": [{"City": "Oslo"}, None, {"City": None}],
        "tags": [[1, 2], None, []],
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("n > 0", [0, 2]),
        ("not n in (1, null)", []),
        ("byte + byte > 300", [1, 2]),
        ("id > 9223372036854775807", [1, 2]),
        (f"id in ({', '.join(map(str, range(5000)))})", [0]),
        (" or ".join(f"byte = {value}" for value in range(201, 1500)), [2]),
        ("x > 1e300", [0]),
        ("x in (0, double('nan'))", [0, 1]),
        ("code < '1'", [0, 1]),
        ("code = 7", [0, 1]),
        ("kind <=> null or kind = 'b'", [1, 2]),
        ("nothing is null and n = 1", [0]),
        ("nothing > 1", []),
        ("null", []),
        ("1 = 1", [0, 1, 2]),
        ("day > current_date", [2]),
        ("extract(day from day) = 2", [1]),
        ("hour(at) = hour('23:30')", [2]),
        ("hour(at) = 0", [0]),
        ("to_date(at) = day", [0]),
        ("at >= '2024-03-02 00:00:00 Asia/Tokyo'", [1, 2]),
        ("at = to_timestamp('1 mar 24 3:00 PM', 'd MMM yy h:mm a')", [1]),
        ("day = to_date('20240302', 'yyyyMMdd')", [1]),
        ("shop.city = 'Oslo'", [0]),
        ("size(tags) = 0 or array_contains(tags, 2)", [0, 2]),
        ("substring(code from 2 for 1) = '0'", [0, 2]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_typed_columns_mean_what_they_mean_in_spark(text, rows):
    assert bound(text, TABLE).mask(TABLE).nonzero()[0].tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n + 1 < 0", "too large"),
        ("1 / byte is null", "by zero"),
        ("cast(kind as int) is null", "cannot cast 'a' to INT"),
    ],
)
def test_faults_stop_the_run(text, message):
    with pytest.raises(UsageError, match=message):
        bound(text, TABLE).mask(TABLE)
