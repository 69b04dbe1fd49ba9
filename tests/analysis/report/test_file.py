import datetime
import sys

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.errors import RunError, UsageError
from tests.analysis.report.pages import data_of


def test_the_library_writes_dates_and_replaces_only_its_own_report(tmp_path, monkeypatch):
    days = [datetime.date(2026, 3, 1), datetime.date(2026, 3, 2)]
    path = tmp_path / "new" / "report.html"
    with freqpairs.mine(pa.table({"days": [days]}), item_col="days", min_count=1) as result:
        result.report(path)
        earlier = path.read_bytes() + b"stale"
        path.write_bytes(earlier)

        def disk_full(*_):
            raise OSError(28, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
            patch.setattr("os.replace", disk_full)
            result.report(path)
        assert path.read_bytes() == earlier
        assert list(path.parent.iterdir()) == [path]

        result.report(path)
    assert not path.read_bytes().endswith(b"stale")
    assert sorted(data_of(path)["names"]) == ["2026-03-01", "2026-03-02"]


@pytest.mark.parametrize(
    ("path", "command", "message"),
    [
        ("report.html", "profile", "mine, rules, recommend, evaluate or compare"),
        ("s3a://bucket/report.html", "mine", "is a URL"),
        (".", "mine", "is a folder"),
        ("new/", "mine", "is a folder"),
        ("notes.html", "mine", "is not a freqpairs report"),
        ("notes.html/report.html", "mine", "Choose another folder"),
    ],
)
def test_refusals(path, command, message, save, tmp_path, monkeypatch):
    notes = save("notes.html", "<!doctype html>\n<p>mine")
    monkeypatch.chdir(tmp_path)
    result = getattr(freqpairs, command)(pa.table({"items": [["tea", "jam"]]}), min_count=1)
    with pytest.raises(UsageError, match=message):
        result.report(path)
    assert list(tmp_path.iterdir()) == [notes]


def test_a_missing_extra_is_refused_before_the_input_is_read(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    outcome = cli("mine", tmp_path / "absent.csv", "--min-count", 1, "--report", tmp_path / "report.html")
    outcome.refused("Bokeh", 'pip install ".[report]"')
