"""Options and job files. None of this starts a JVM."""

import subprocess
import sys
from fractions import Fraction

import pytest

from freqpairs.cli import main
from freqpairs.cli.arguments import parse_arguments


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("mine b --min-support 0", "--min-support"),
        ("mine b --min-support 10", "--min-count"),
        ("mine b --min-support nan", "such as 0.01"),
        ("mine b --min-count 1.5", "whole number"),
        ("mine b --min-count 2 --min-support 1%", "do not go together"),
        ("mine b --top 99999999999", "10,000,000"),
        ("mine b --output o", "--min-count"),
        ("mine b --single-file", "--output"),
        ("mine b --bitmap --plan route-baskets", "--bitmap"),
        ("mine b --basket-col order", "--item-col"),
        ("mine b --encoding klingon", "cp1252"),
        ("mine b --min-cont 2", "did you mean --min-count"),
        ("mine b --per-item 2", "belongs to recommend"),
        ("rules b --measures lift,fame", "jaccard"),
        ("mine b --table t", "not both"),
        ("mine b --top", "expected one argument"),
        ("mine", "name the input"),
        ("recommend b --different aisle", "needs --items"),
        ("mine b --items i --same aisle", "belongs to rules, recommend and evaluate"),
        ("dig b", "mine"),
        ("mine b --min-count 2 --min-count=50", "--min-count takes one value, but got '2' and '50'"),
        ("mine b --where a --where b", "with AND"),
        ("mine b --read-option url=a --read-option url=b", "one value for each key"),
        ("mine b --config a --config b", "--config takes one value"),
        ("mine b --labels s3a://me:secret@a --labels b", "s3a://***@a"),
        ("mine b --output-file o.csv", "--min-count"),
    ],
)
def test_refusals(capsys, arguments, words):
    assert main(arguments.split()) == 2
    assert words in capsys.readouterr().err


def test_help_and_errors_import_nothing_heavy():
    program = (
        "import sys; from freqpairs.cli import main; "
        "assert [main(a.split()) for a in ('--help', 'rules --help', 'mine b --top 0')] == [0, 0, 2]; "
        "assert not {'pyspark', 'numpy', 'numba', 'pyarrow'} & set(sys.modules)"
    )
    assert (
        "--min-confidence"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout
    )


JOB = """
input = "orders/day=${day}"
basket-col = ["shop", "order"]
item_col = "sku"
where = "day >= '${day}' AND get_json_object(extra, '$.kind') = '${kind}'"
min_support = 0.07
per_item = 3
output = "pairs/${day}"
overwrite = true

[var]
kind = "sale"
"""


def test_a_job_file(save):
    request = parse_arguments(["recommend", "--config", str(save("job.toml", JOB)), "--var", "day=2026-03-01"])
    assert (request.inputs, request.job.output) == (("orders/day=2026-03-01",), "pairs/2026-03-01")
    assert request.options.where == "day >= '2026-03-01' AND get_json_object(extra, '$.kind') = 'sale'"
    assert (request.options.min_support, request.options.per_item, request.write.overwrite) == (
        Fraction(7, 100),
        3,
        True,
    )


def test_the_command_line_wins(save):
    job = "--config", str(save("job.toml", JOB)), "--var", "day=1"
    request = parse_arguments(["mine", "a", *job, "--min-count", "5", "b", "--basket-col", "id", "--no-overwrite"])
    assert (request.inputs, request.options.basket_col, request.write.overwrite) == (("a", "b"), ("id",), False)
    assert (request.options.min_count, request.options.min_support) == (5, None)
    assert parse_arguments(["profile", *job]).job.output is None
    assert parse_arguments(["mine", *job, "--output-file", "pairs.csv"]).job.output is None


@pytest.mark.parametrize(
    ("content", "extra", "words"),
    [
        ("min_suport = 0.1", [], "did you mean min-support"),
        ("min_count = ", [], "not TOML"),
        ('input = "b"\nmin_count = true', [], "whole number"),
        (JOB, [], "--var day="),
        (JOB, ["--var", "day=1", "--var", "day=2"], "one value for each name"),
        ('input = "${my-day}"', [], "--var my-day="),
        (JOB, ["--var", "day=1", "--var", "kidn=return"], "does not use the --var 'kidn'"),
        (JOB, ["--var", "day=' OR true --"], "no quotes"),
    ],
)
def test_job_file_refusals(save, capsys, content, extra, words):
    assert main(["mine", "--config", str(save("job.toml", content)), *extra]) == 2
    assert words in capsys.readouterr().err
