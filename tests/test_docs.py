"""The examples in the README and the manual run, and print what the pages say."""

import re
import shlex
from pathlib import Path

import pytest

from freqpairs.commands import ALL_OPTIONS
from freqpairs.options.base import spelled

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("tutorial", "input", "layouts", "output", "analysis", "shop", "events", "questions", "library")
    ),
]


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, cli, spark, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names, printed, ran = {"spark": spark}, "", 0
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(block.replace('"examples/', f'"{ROOT}/examples/'), names)
            ran += 1
        elif language == "text":
            assert block in printed
        elif language == "toml":
            assert block == (ROOT / "examples/orders.toml").read_text("utf-8")
        for command in re.findall(
            r"(?:^|bin/)freqpairs (.*examples/.*)", block if language == "sh" else "", re.MULTILINE
        ):
            run = cli(*shlex.split(command), output=False)
            assert run.status == 0, run.err
            assert "note:" not in run.err
            printed, ran = run.out, ran + 1
    assert ran


def test_every_option_is_documented():
    page = (ROOT / "docs/options.md").read_text("utf-8")
    assert [name for name in ALL_OPTIONS if not re.search(f"`{spelled(name)}[` ]", page)] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name
                )
