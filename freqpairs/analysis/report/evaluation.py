"""Gathers what the page of `evaluate` holds: the scores, their verdicts, and the commands to run next."""

import shlex
from collections.abc import Mapping
from typing import Any

from freqpairs.analysis.report.choice import MOST_SEGMENTS
from freqpairs.analysis.report.packing import NameTable, PageContent, cut_long_text
from freqpairs.analysis.verdict import recorded_margins, standing, verdict, verdict_on
from freqpairs.errors import printable
from freqpairs.options.base import spelled
from freqpairs.options.output import WriteOptions
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

# Each column of scores, and the entry of the summary that has it for all segments together.
_SCORES = {"hit_rate": "hit_rates", "recall": "recalls", "coverage": "coverages", "margin": "margins"}
# This stands in a command for an input whose paths the summary does not have.
_UNKNOWN_INPUT = "INPUT"

_Row = dict[str, Any]


def evaluation_content(rows: ResultRows, summary: Summary) -> PageContent:
    """The first group of scores is that of all baskets. The segments follow, from the one with most to score."""
    holdout = summary.holdout or {}
    names = NameTable()
    if summary.segments is None:
        overall = rows.to_arrow().to_pylist()
        segments = []
    else:
        overall = _overall_rows(holdout)
        segments = _segment_groups(rows, summary, len(overall), names)
    return names.content() | {
        "scores": [_group(overall, holdout["scored_baskets"], verdict(summary)), *segments],
        "hasAllScores": rows.count <= MOST_SEGMENTS * len(overall),
        "holdout": {"after": holdout["after"], "baskets": holdout["baskets"], "hasMargins": "margins" in holdout},
        "next": _next_steps(summary),
    }


def _overall_rows(holdout: Mapping[str, Any]) -> list[_Row]:
    """Release 0.2.0 recorded only the hit rates of all segments together."""
    recorded = {column: holdout[entry] for column, entry in _SCORES.items() if entry in holdout}
    return [
        {"ranking": ranking} | {column: scores[ranking] for column, scores in recorded.items()}
        for ranking in sorted(holdout["hit_rates"])
    ]


def _segment_groups(rows: ResultRows, summary: Summary, rows_per_segment: int, names: NameTable) -> list[PageContent]:
    order = [("scored_baskets", "descending"), *rows.order]
    table = cut_long_text(rows.head(MOST_SEGMENTS * rows_per_segment, order))
    segments = names.positions(table.column(0))
    scores = table.remove_column(0).to_pylist()
    groups = []
    for start in range(0, len(scores), rows_per_segment):
        own = scores[start : start + rows_per_segment]
        group = _group(own, own[0]["scored_baskets"], _segment_verdict(own, summary))
        groups.append(group | {"segment": int(segments[start])})
    return groups


def _group(scores: list[_Row], scored_baskets: int, sentence: str) -> PageContent:
    rows = [{name: row[name] for name in ("ranking", *_SCORES) if name in row} for row in scores]
    return {"rows": rows, "scoredBaskets": scored_baskets, "verdict": sentence}


def _segment_verdict(scores: list[_Row], summary: Summary) -> str:
    scored_baskets = scores[0]["scored_baskets"]
    if not scored_baskets:
        return "no held-out basket could be scored"
    hit_rates = {row["ranking"]: row["hit_rate"] for row in scores}
    # Like the command, the page takes the margins that release 0.2.0 lacks for 0.
    margins = {row["ranking"]: row.get("margin", 0.0) for row in scores}
    return verdict_on(hit_rates, margins, scored_baskets, filled="fill" in summary.options)


def _next_steps(summary: Summary) -> PageContent:
    """The command that writes the leading lists, and the one that tests them again with filling if that may help."""
    holdout = summary.holdout or {}
    leaders, _, is_clear = standing(holdout["hit_rates"], recorded_margins(summary))
    options = {name: value for name, value in summary.options.items() if name not in WriteOptions.specs()}
    inputs = _inputs(summary)

    list_options = {name: value for name, value in options.items() if name != "holdout"}
    list_options |= {"rank_by": leaders[0], "output_file": "lists.csv"}
    steps = {
        "ranking": leaders[0],
        "hasWon": is_clear,
        "lacksInput": inputs == [_UNKNOWN_INPUT],
        "recommend": _command_line("recommend", inputs, list_options),
    }
    if not is_clear and "fill" not in options:
        steps["evaluate"] = _command_line("evaluate", inputs, options | {"fill": "popular", "report": "filled.html"})
    return steps


def _inputs(summary: Summary) -> list[str]:
    """The summary names the input for people to read. That is a path only if the run read files from one place."""
    name = summary.input["name"]
    if name in (summary.options.get("table"), summary.options.get("format")):
        return []
    if "files" not in summary.input or ", " in name or name == "standard input":
        return [_UNKNOWN_INPUT]
    return [f"./{name}" if name.startswith("-") else name]


def _command_line(command: str, inputs: list[str], options: Mapping[str, Any]) -> str:
    """Write recorded options as a POSIX shell takes them.

    >>> print(_command_line("mine", ["a b"], {"lines": True, "from_": ["-1", "$x"], "read_option": {"url": "***"}}))
    freqpairs mine 'a b' --lines --from=-1 --from '$x' --read-option 'url=***'
    """
    words = ["freqpairs", command, *map(_quoted, inputs)]
    for name, value in options.items():
        if value is True:
            words.append(spelled(name))
            continue
        for text in _option_values(name, value):
            # After a space, a value that starts with a dash would be read as an option.
            joint = "=" if text.startswith("-") else " "
            words.append(f"{spelled(name)}{joint}{_quoted(text)}")
    return " ".join(words)


def _option_values(name: str, value: Any) -> list[str]:
    """One text for each time that the option is given."""
    if isinstance(value, dict):
        return [f"{key}={setting}" for key, setting in value.items()]
    if isinstance(value, list):
        return [str(each) for each in value]
    if name == "holdout" and isinstance(value, float):
        return [f"{100 * value:.12g}%"]
    return [str(value)]


def _quoted(text: str) -> str:
    r"""Quote one word. Control characters are spelled out, as a terminal would act on them when they are pasted.

    >>> print(_quoted("it's"), _quoted("it's\t\\"))
    'it'"'"'s' $'it\x27s\t\\'
    """
    if printable(text) == text:
        return shlex.quote(text)
    escaped = printable(text.replace("\\", "\\\\").replace("'", "\\x27"))
    return f"$'{escaped}'"
