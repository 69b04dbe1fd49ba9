import json

from tests import naive


def test_without_a_threshold_the_top_20_are_shown(cli, save):
    baskets = naive.as_text(naive.random_baskets(6))
    run = cli("mine", save("b.dat", naive.as_lines(baskets)), output=False)
    header, *rows = (line.split() for line in run.out.splitlines())
    assert header[:3] == ["item_a", "item_b", "pair_count"]
    assert [((a, b), int(count)) for a, b, count, *_ in rows] == list(
        naive.top_pairs(naive.pair_counts(baskets), 20).items()
    )
    assert "count items" in run.err and "count pairs" in run.err and "\r" not in run.err


def test_a_long_result_is_cut_and_says_so(cli, save):
    run = cli("mine", save("b.dat", naive.as_lines([range(30)])), "--min-count", 1, "--show", 3, output=False)
    assert len(run.out.splitlines()) == 4
    assert "first 3 of 435 rows" in run.err


def test_control_characters_never_reach_the_terminal(cli, save):
    path = save("b.json", json.dumps({"items": ["\x1b[2JA", "\x1b[2Ja", "two\nlines\u202e"]}))
    for command in ("mine", "profile"):
        run = cli(command, path, output=False)
        assert r"\x1b[2J" in run.out and r"\x1b[2J" in run.err
        assert not {"\x1b", "\u202e"} & set(run.out + run.err)
