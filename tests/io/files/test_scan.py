"""Which files are read, and what their columns and folders mean, is the same for every reader."""

import os
import random
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

import freqpairs
from tests.io.formats import COLUMNS, basket, write
from tests.platforms import needs_links

AB, CD = {("a", "b"): 1}, {("c", "d"): 1}


@pytest.fixture(
    params=[f"local-{kind}" for kind in ("csv", "json", "parquet", "orc", "feather")]
    + ["spark-parquet", "remote-csv", "remote-parquet"]
)
def reader(request):
    return request.param.split("-")


@pytest.fixture
def backend(reader):
    return "local" if reader[0] == "local" else "spark"


@pytest.fixture
def folder(reader, backend, tmp_path, cli):
    """Files of the reader's format, and a run on them."""

    class Folder:
        def save(self, name, columns):
            write(tmp_path / f"{name}.{reader[1]}", columns)

        def mine(self, *options, names=""):
            prefix = "viewfs://elsewhere" * (reader[0] == "remote")
            return cli("mine", f"{prefix}{tmp_path}/{names.replace('EXT', reader[1])}", *options)

    return Folder()


def test_partition_folders_are_text(folder):
    for shop, item in {"007": "a", "7": "b", "1.1": "c", "1.10": "d"}.items():
        folder.save(f"shop={shop}/part", basket(1, "_", item))
    by_shop = *COLUMNS, "--basket-col", "shop"
    assert folder.mine(*by_shop, "--where", "item <> 'x'").pairs == {("_", item): 1 for item in "abcd"}
    assert folder.mine(*by_shop, "--where", "shop = '007' or shop = 1.1").pairs == {("_", item): 1 for item in "acd"}


def test_a_column_in_one_file_may_be_a_folder_of_another(folder):
    folder.save("day=2024-03-05/part", basket(1, "a", "b", day="1999-01-01"))  # the folder wins
    folder.save("day=2024-03-01/part", basket(2, "x", "y"))
    folder.save("late", basket(3, "c", "d", day="2024-03-06"))
    folder.save("old", basket(4, "y", "z", day="2024-02-01"))
    assert folder.mine(*COLUMNS, "--where", "day >= '2024-03-02'").pairs == AB | CD


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_file_without_the_item_column_is_refused_wherever_it_comes(folder, name):
    for number in range(9):
        folder.save(f"m{number}", basket(number, "a", "b"))
    folder.save(f"{name}_odd", {"order": [10, 10], "product": ["c", "d"]})
    folder.mine(*COLUMNS).refused(f"{name}_odd", "'item'")


def test_a_filter_does_not_change_which_column_is_counted(folder):
    folder.save("part", {"i_tem": ["x", "y"], **basket(1, "a", "b")})
    assert folder.mine(*COLUMNS, "--where", "i_tem <> 'a' and item <> 'x'").pairs == AB


def test_globs_go_to_any_depth_and_pass_over_hidden_folders(folder):
    folder.save("top", basket(1, "a", "b"))
    folder.save("x/y/z/deep", basket(2, "c", "d"))
    folder.save("x/near", basket(3, "a", "b"))
    folder.save("_temporary/part", basket(4, "x", "y"))
    assert folder.mine(*COLUMNS, names="**/*.EXT").pairs == {("a", "b"): 2} | CD
    assert folder.mine(*COLUMNS, names="*/*.EXT").pairs == AB


class TestInProcess:
    @pytest.fixture
    def backend(self):
        return "local"

    @pytest.mark.parametrize("utf8_mode", ["0", "1"])
    def test_names_outside_ascii_under_the_c_locale(self, save, tmp_path, utf8_mode):
        save("in/city=köln/köln.dat", "a b\n")
        save("in/city=bonn/bonn.dat", "a b\n")
        write(tmp_path / "typed/köln.parquet", basket(1, "a", "b"))
        write(tmp_path / "typed/bonn.parquet", basket(2, "a", "b"))
        root = str(Path(freqpairs.__file__).parents[1])
        environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": utf8_mode, "PYTHONPATH": root}
        for arguments, words in [
            (["in", "--top", "1"], "from 2 baskets"),
            (["in", "--top", "1", "--segment-col", "city"], "in 2 segments"),
            (["typed", *COLUMNS], "from 2 baskets"),
        ]:
            command = [sys.executable, "-m", "freqpairs", "mine", *arguments]
            run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
            assert words in run.stderr

    @needs_links
    def test_links(self, cli, save):
        folder = save("in/a.dat", "a b\n").parent
        (folder / "b.dat").symlink_to(save("elsewhere.dat", "c d\n"))
        assert cli("mine", folder, "--top", 5).pairs == AB | CD
        (folder / "gone.dat").symlink_to(folder / "nowhere")
        for name in folder, folder / "*.dat", folder / "**/*.dat", folder / "gone.dat":
            cli("mine", name, "--top", 5).refused("gone.dat", "leads nowhere")
        (folder / "gone.dat").unlink()
        (folder / "again").symlink_to(folder)
        for name in folder, folder / "**/*.dat":
            cli("mine", name, "--top", 5).refused("again", "a folder above")

    def test_basket_lines_in_folders_of_two_depths(self, cli, save):
        save("in/day=1/b.dat", "x y\n")
        save("in/day=2/hour=1/b.dat", "a b\n")
        folder = save("in/day=3/b.dat", "c d\n").parents[1]
        assert cli("mine", folder, "--top", 5, "--where", "day > 1").pairs == AB | CD

    @pytest.mark.parametrize("kind", ["csv", "json", "parquet", "orc", "feather", "xlsx"])
    @pytest.mark.parametrize("layout", ["flat", "folders", "mixed"])
    def test_a_condition_that_is_always_true_changes_nothing(self, cli, tmp_path, kind, layout):
        choices = random.Random(f"{kind} {layout}")
        for number in range(3):
            item, key, shop, decoy = choices.choice(
                [
                    ("item", "order", "shop", "i_tem"),
                    ("Item Name", "order.id", "select", "item_name"),
                    ("größe", "a`b", "Shop-No", "1"),
                    ("{0}", "_key", "2024", "it's"),
                ]
            )
            baskets = {}
            for file, value in enumerate(["007", "7", "1.1", "1.10", "12D"]):
                rows = [(choices.randrange(6), choices.choice(["a", "b", "c", "07", "7"])) for _ in range(15)]
                for order, sku in rows:
                    baskets.setdefault((order, value), set()).add(sku)
                columns = {key: [row[0] for row in rows], item: [row[1] for row in rows], decoy: ["x"] * len(rows)}
                in_folder = layout == "folders" or (layout == "mixed" and file % 2)
                columns |= {} if in_folder else {shop: [value] * len(rows)}
                columns = dict(choices.sample(list(columns.items()), len(columns)))
                write(tmp_path / str(number) / (f"{shop}={value}" * in_folder) / f"{file}.{kind}", columns)
            expected = Counter(pair for items in baskets.values() for pair in combinations(sorted(items), 2))
            options = "--basket-col", key, "--basket-col", shop, "--item-col", item, "--min-count", 1
            plain = cli("mine", tmp_path / str(number), *options)
            assert plain.pairs == expected
            one, other = ("`" + name.replace("`", "``") + "`" for name in choices.sample([item, key, shop, decoy], 2))
            for condition in "true", f"{one} is not null", f"{one} <=> {one} and (length({other}) > 0 or false)":
                run = cli("mine", tmp_path / str(number), *options, "--where", condition)
                assert (run.pairs, run.summary["left_out"]) == (expected, plain.summary["left_out"]), condition
                assert run.summary["backend"] == "local"
