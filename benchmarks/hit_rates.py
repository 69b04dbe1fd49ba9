"""How often lists of ten partners hit, for freqpairs' rankings and for implicit's and similaripy's, on any files.

Each is learned from the first nine tenths of the baskets, is filled up with best-sellers, and is scored on the last
tenth as `evaluate` scores. Baskets are in the order of the file, or in that of time if a --time-col is given.
"""

import argparse
import shlex
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

import freqpairs
from benchmarks import cases
from freqpairs.backends.local import LocalBackend
from freqpairs.cli.arguments import parse_arguments
from freqpairs.io.run import new_run
from freqpairs.io.source import Source
from freqpairs.pipeline.opening import open_input
from freqpairs.stages.rows import concatenate
from freqpairs.stages.timeline import whole_baskets

PER_ITEM = 10
MIN_COUNT = 2
Lists = dict[int, list[int]]
Matrix = Any  # SciPy's, with a row for each basket and a column for each item


def read_matrix(arguments: list[str]) -> Matrix:
    """One task reads the input, which keeps its order."""
    request = parse_arguments(["mine", *arguments, "--partitions", "1"])
    run = new_run(Source(request.inputs), request.options, LocalBackend())
    rows = concatenate(whole_baskets(run.backend, open_input(run).input.baskets, run.tuning).rows.collect())
    rows = rows.take(np.flatnonzero(np.diff(rows.offsets)))
    if rows.times is not None:
        rows = rows.take(np.argsort(rows.times[rows.offsets[:-1]], kind="stable"))
    matrix = sparse.csr_matrix((np.ones(len(rows.codes), np.float32), rows.codes.astype(np.int32), rows.offsets))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def ours(learned: Matrix, **options: Any) -> Lists:
    baskets = pa.table({"items": pa.ListArray.from_arrays(learned.indptr, learned.indices)})
    lists = freqpairs.recommend(baskets, min_count=MIN_COUNT, per_item=PER_ITEM, nested=True, **options).to_arrow()
    return dict(zip(lists["item"].to_pylist(), lists["partners"].to_pylist(), strict=True))


def bm25(learned: Matrix) -> Lists:
    from implicit.nearest_neighbours import BM25Recommender

    model = BM25Recommender(K=PER_ITEM + 1)  # An item is among its own neighbours.
    with warnings.catch_warnings(action="ignore"):  # It warns of a conversion that it makes itself.
        model.fit(learned, show_progress=False)
    return _best_of_rows(model.similarity)


def p3alpha(learned: Matrix) -> Lists:
    import similaripy

    return _best_of_rows(similaripy.p3alpha(learned.T, k=PER_ITEM + 1, verbose=False, format_output="csr"))


def _best_of_rows(scores: Matrix) -> Lists:
    lists = {}
    for item in range(scores.shape[0]):
        entries = slice(scores.indptr[item], scores.indptr[item + 1])
        ranked = sorted(zip(-scores.data[entries], scores.indices[entries].tolist(), strict=True))
        lists[item] = [partner for negated, partner in ranked if partner != item and negated < 0][:PER_ITEM]
    return lists


def hit_rate(lists: Lists, best_sellers: list[int], held_out: Matrix) -> float:
    def filled(item: int) -> list[int]:
        return [partner for partner in dict.fromkeys([*lists.get(item, []), *best_sellers]) if partner != item][
            :PER_ITEM
        ]

    full = {item: filled(item) for item in np.unique(held_out.indices).tolist()}
    baskets = [set(items.tolist()) for items in np.split(held_out.indices, held_out.indptr[1:-1]) if len(items) > 1]
    return float(np.mean([np.mean([not basket.isdisjoint(full[seed]) for seed in basket]) for basket in baskets]))


CONTENDERS: dict[str, Callable[[Matrix], Lists]] = {
    "Best-sellers": lambda _: {},
    "`llr`": partial(ours, rank_by="llr"),
    "`confidence`": partial(ours, rank_by="confidence"),
    "implicit's BM25": bm25,
    "similaripy's P3 alpha": p3alpha,
    "The default": ours,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", help="a path, or in quotes a path and the options for reading it")
    table = []
    for given in parser.parse_args().inputs:
        arguments = shlex.split(given)
        matrix = read_matrix(arguments)
        cut = matrix.shape[0] * 9 // 10
        learned, held_out = matrix[:cut], matrix[cut:]
        best_sellers = np.argsort(-np.bincount(learned.indices), kind="stable")[: PER_ITEM + 1].tolist()
        rates = (hit_rate(learn(learned), best_sellers, held_out) for learn in CONTENDERS.values())
        table.append([Path(arguments[0]).name, f"{matrix.shape[0]:,}", *(f"{100 * rate:.1f}" for rate in rates)])
    cases.print_table(["Hit rate in %", "Baskets", *CONTENDERS], table)


if __name__ == "__main__":
    main()
