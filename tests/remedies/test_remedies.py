"""Every remedy must work: follow what each refusal in `cases.json` says to do, and reach the right answer.

Options and their values are read out of the message. A test adds only what a user knows and the message cannot, such
as which column holds the items. The answers are the fingerprints in `cases.json`, which come from an independent
counter, or else a naive count of the baskets that the file was meant to hold.
"""

import csv
import hashlib
import json
import re
import shlex
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from freqpairs.commands import ALL_OPTIONS
from freqpairs.options.base import field_name
from tests import naive

HERE = Path(__file__).parent
CASES = {case["name"]: case for case in json.loads((HERE / "cases.json").read_text())}
OPTION = re.compile(r"--[a-z]+(?:-[a-z]+)*")


@dataclass
class Attempt:
    """A user's command, which each remedy changes."""

    input: Path
    options: list[str]

    def set(self, option, value):
        self.options[self.options.index(option) + 1] = value

    def drop_last(self, option):
        position = len(self.options) - 1 - self.options[::-1].index(option)
        del self.options[position : position + 2]


def sentence_with(words, message):
    sentences = [each for each in re.split(r"(?<=\.) (?=[A-Z])", message) if words in each]
    assert sentences, f"{words!r} is not in: {message}"
    return sentences[-1]


def give(words, *, but=(), **known):
    """Give all the options in the sentence with these words, `but` for those that it offers for other files."""

    def follow(attempt, message):
        sentence = sentence_with(words, message)
        named = []
        for match in OPTION.finditer(sentence):
            name = field_name(match[0], ALL_OPTIONS)
            named.append(name)
            if match[0] in but:
                continue
            if not ALL_OPTIONS[name].metavar:
                attempt.options.append(match[0])
            else:
                attempt.options.append(f"{match[0]}={known.get(name) or first_value(sentence[match.end() :])}")
        assert set(known) <= set(named), sentence

    return follow


def first_value(text):
    """Read the value after an option as a shell would, without the sentence's punctuation."""
    lexer = shlex.shlex(re.sub(r"^(=|, such as |: )", "", text), posix=True)
    lexer.whitespace_split = True
    value = lexer.get_token()
    return value if len(value) == 1 else value.rstrip(".,")


def do(words, change):
    """Do what the sentence with these words asks, where that is more than giving options."""

    def follow(attempt, message):
        sentence_with(words, message)
        change(attempt)

    return follow


def edit(words, change):
    return do(words, lambda attempt: attempt.input.write_text(change(attempt.input.read_text())))


def take(option, pattern):
    """Give an option the value that a pattern finds in the message."""

    def follow(attempt, message):
        attempt.set(option, re.search(pattern, message)[1])

    return follow


def use_min_count(attempt):
    attempt.options[attempt.options.index("--min-support")] = "--min-count"


def rename_sku(attempt):
    file = attempt.input / "1.parquet"
    pq.write_table(pq.read_table(file).rename_columns(["order", "item"]), file)


def as_weka_saves_csv(arff):
    names = re.findall(r"@attribute (\w+)", arff)
    return ",".join(names) + arff.partition("@data")[2]


def baskets_by(key, item, delimiter=","):
    def read(file):
        baskets = defaultdict(list)
        for row in csv.reader(file.read_text().splitlines(), delimiter=delimiter):
            baskets[row[key]].append(row[item])
        return list(baskets.values())

    return read


def baskets_of_pivot(file):
    header, *rows = csv.reader(file.read_text().splitlines())
    return [[name for name, cell in zip(header[1:], row[1:], strict=True) if cell != "0"] for row in rows]


def remedy(case, *steps, baskets=None, min_count=1, id=None):
    """`baskets` is a list or a function of the input, for a case that has no fingerprint."""
    return pytest.param(case, steps, baskets, min_count, id=f"{case}, {id}" if id else case)


AB = [["a", "b"]]
CORRECTED_CONDITION = take("--where", r"in backticks: (.*)")
NO_TOTAL_COLUMN = give("--exclude-item", but=["--basket-col"], exclude_item="Grand Total")
# The steps after this one follow a second message, about another fault of the same file.
REFUSED_AGAIN = object()
REMEDIES = [
    remedy("zero-support", take("--min-support", r"such as (\S+)"), baskets=AB),
    remedy("count-as-support", do("use --min-count", use_min_count), baskets=AB, min_count=10),
    remedy("unknown-column", take("--item-col", r"Its columns are '\w+', '(\w+)'"), baskets=AB),
    remedy("windows-1252-unnamed", give("--encoding"), baskets=[["crème", "5€ card"]]),
    remedy("stray-comma", give("--skip-bad-rows"), baskets=[["tea"]], id="skip"),
    remedy(
        "stray-comma",
        edit("Put quotes around", lambda text: text.replace("nuts, salted", '"nuts, salted"')),
        baskets=[["nuts, salted", "tea"]],
        id="quote",
    ),
    remedy("empty-file", edit("fully loaded", lambda _: "a b\n"), baskets=AB),
    remedy("first-line-fields", give("--fill-down")),
    remedy("first-line-nulls", give("--fill-down")),
    remedy("pivot-unnamed", give("--one-hot", basket_col="user"), baskets=baskets_of_pivot),
    remedy("pivot-with-totals", NO_TOTAL_COLUMN, REFUSED_AGAIN, give("--where", where="`order` <> 'Grand Total'")),
    remedy(
        "pivot-with-totals",
        NO_TOTAL_COLUMN,
        REFUSED_AGAIN,
        edit("Delete it", lambda text: text.rpartition("Grand Total")[0]),
        id="delete",
    ),
    remedy("log-without-header", give("--no-header", basket_col=1, item_col=2), baskets=baskets_by(0, 1)),
    remedy("number-first", give("--skip-cols")),
    remedy("size-first", give("For baskets under a header")),
    remedy("names-in-a-grid", give("--one-hot", but=["--basket-col"])),
    remedy("sequences", give("--exclude-item")),
    remedy("utilities", give("--item-separator")),
    remedy("weka", edit("Save it from Weka as CSV", as_weka_saves_csv), give("Save it from Weka as CSV")),
    remedy("quoted-lines", give("--item-separator")),
    remedy(
        "rounded-keys",
        edit("Export it again", lambda _: "order,item\n412340000001,a\n412340000001,b\n412340000002,a\n"),
        baskets=[["a", "b"], ["a"]],
    ),
    remedy("option-twice", do("Drop one", lambda attempt: attempt.drop_last("--item-col")), baskets=AB),
    remedy("first-file-lacks-column", do("rename the column", rename_sku), baskets=AB * 2),
    # In either order of day and month the two events are too far apart to be a pair.
    remedy("ambiguous-dates", give("--time-format"), baskets=AB, min_count=2),
    remedy("column-in-double-quotes", CORRECTED_CONDITION),
    remedy("column-by-number", CORRECTED_CONDITION),
    remedy("log-of-words", give("--no-header", basket_col=1, item_col=3), baskets=baskets_by(0, 2)),
    remedy("log-of-numbers", give("--no-header", basket_col=1, item_col=2), baskets=baskets_by(0, 1, "\t")),
    remedy("marks-between-items", give("--exclude-item")),
    remedy(
        "long-ids-beside-a-float",
        edit("put these numbers in quotes", lambda text: re.sub(r":([\d.]+)", r':"\1"', text)),
        id="quotes",
    ),
    remedy("long-ids-beside-a-float", edit("with a point", lambda text: text.replace("7.0", "7")), id="no point"),
    remedy(
        "threshold-twice", do("Drop one", lambda attempt: attempt.drop_last("--min-count")), baskets=AB, min_count=2
    ),
    remedy("variant-rows", give("--fill-down")),
]


def fingerprint(case, rows):
    if "columns" in case:
        spelled = [[str(row[name]) for name in case["columns"]] for row in rows]
    else:
        spelled = [[row[name] for name in ("item_a", "item_b", "pair_count", "count_a", "count_b")] for row in rows]
    return hashlib.sha256(json.dumps(sorted(spelled)).encode()).hexdigest()[:16]


def test_every_case_has_a_remedy():
    assert {each.values[0] for each in REMEDIES} == CASES.keys()


@pytest.mark.parametrize(("name", "steps", "baskets", "min_count"), REMEDIES)
def test_the_remedy_reaches_the_right_answer(cli, tmp_path, name, steps, baskets, min_count):
    case = CASES[name]
    folder = Path(*Path(case["input"]).parts[:2])
    shutil.copytree(HERE / folder, tmp_path / folder)
    attempt = Attempt(tmp_path / case["input"], [each.replace("{root}", str(tmp_path)) for each in case["options"]])

    def run():
        return cli(case.get("command", "mine"), attempt.input, *attempt.options)

    def refusal(*words):
        outcome = run()
        outcome.refused(*words)
        return outcome.err.partition("freqpairs: error: ")[2].strip()

    message = refusal(case.get("says") or case["or_says"])
    for step in steps:
        if step is REFUSED_AGAIN:
            message = refusal()
        else:
            step(attempt, message)
    outcome = run()

    if baskets is None:
        assert (outcome.summary["baskets"], fingerprint(case, outcome.rows)) == (case["baskets"], case["digest"])
        return
    if callable(baskets):
        baskets = baskets(attempt.input)
    assert (outcome.summary["baskets"], outcome.pairs) == (len(baskets), naive.pair_counts(baskets, min_count))
