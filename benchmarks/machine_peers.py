"""Single-machine peers, with all cores. They write only the pair and its count."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow import csv

from benchmarks.cases import Case

CORES = os.cpu_count() or 1
BANDS = 4
BLOCK_ROWS = 256


def duckdb_join(case: Case, output: Path) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False, "temp_directory": str(output.parent / "spill")})
    rows = "SELECT basket, item FROM read_parquet($path)"
    if case.is_text:
        items = f"string_split(trim(line), '{case.separator}')"
        items = f"unnest({items})::INTEGER" if case.tidy else f"unnest(list_distinct({items}))"
        lines = "read_csv($path, columns={'line': 'VARCHAR'}, delim='\x01', quote='', auto_detect=false, header=false)"
        rows = f"SELECT (row_number() OVER ())::INTEGER AS basket, line FROM {lines}"
        rows = f"SELECT basket, {items} AS item FROM ({rows})"
    db.execute(f"CREATE TABLE lines AS {rows}", {"path": case.path})
    db.execute(
        "CREATE TABLE frequent AS SELECT item, (row_number() OVER (ORDER BY count(*) DESC))::INTEGER AS rank "
        f"FROM lines GROUP BY item HAVING count(*) >= {case.min_count}"
    )
    once = "" if case.tidy or case.is_text else "DISTINCT"  # after the filter, where it costs least
    db.execute(f"CREATE TABLE ranked AS SELECT {once} basket, rank FROM lines JOIN frequent USING (item)")
    first = f"ORDER BY pair_count DESC, least(x.item, y.item), greatest(x.item, y.item) LIMIT {case.top}"
    output.mkdir()
    db.sql(f"""
        SELECT x.item AS item_a, y.item AS item_b, pair_count
        FROM (SELECT a.rank AS one, b.rank AS other, count(*) AS pair_count
              FROM ranked a JOIN ranked b ON a.basket = b.basket AND a.rank < b.rank
              GROUP BY ALL HAVING count(*) >= {case.min_count})
        JOIN frequent x ON x.rank = one JOIN frequent y ON y.rank = other {first if case.top else ""}
    """).write_parquet(str(output / "pairs.parquet"))
    db.close()


def scipy_product(case: Case, output: Path) -> None:
    """AᵀA in threaded blocks of rows. A band of rows meets only the columns up to it, which saves much work."""
    matrix, names = read_matrix(case, np.int32)
    counts = np.bincount(matrix.indices)
    frequent = np.flatnonzero(counts >= case.min_count)
    frequent = frequent[np.argsort(-counts[frequent])]
    matrix = matrix[:, frequent]
    by_item = matrix.T.tocsr()
    shares = np.linspace(0, matrix.nnz, BANDS + 1)[1:-1]
    edges = [0, *np.searchsorted(np.cumsum(counts[frequent]), shares).tolist(), len(frequent)]

    def block(columns: Any, start: int, stop: int) -> NDArray[Any]:
        product = by_item[start:stop] @ columns
        hits = np.flatnonzero(product.data >= case.min_count)
        rows, partners = start + np.searchsorted(product.indptr, hits, "right") - 1, product.indices[hits]
        return np.stack([rows, partners, product.data[hits]])[:, partners < rows]

    with ThreadPoolExecutor(CORES) as threads:
        bands = threads.map(lambda stop: matrix[:, :stop] if stop < len(frequent) else matrix, edges[1:])
        pending = []
        for columns, first, stop in zip(bands, edges, edges[1:], strict=False):
            step = max(1, min(BLOCK_ROWS, (stop - first) // CORES))
            pending += [threads.submit(block, columns, row, min(stop, row + step)) for row in range(first, stop, step)]
        blocks = [each.result() for each in pending]
    one, other, pair_count = np.concatenate([np.empty((3, 0), int), *blocks], axis=1)
    items = named(frequent, names)
    _write(pa.table({"item_a": items.take(one), "item_b": items.take(other), "pair_count": pair_count}), output)


def fastapriori_pairs(case: Case, output: Path) -> None:
    import fastapriori
    import pandas as pd

    baskets, codes, names = _read(case)
    support = (case.min_count - 0.5) / np.count_nonzero(np.bincount(baskets))
    frame = pd.DataFrame({"basket": baskets, "item": codes}, copy=False)
    rules = fastapriori.find_associations(frame, "basket", "item", min_support=support, sorted_by=None)
    rules = rules[rules["item_A"] < rules["item_B"]]
    one, other = (named(rules[name].to_numpy(), names) for name in ("item_A", "item_B"))
    _write(pa.table({"item_a": one, "item_b": other, "pair_count": rules["instances"].to_numpy(np.int64)}), output)


def read_matrix(case: Case, dtype: type) -> tuple[Any, pa.Array | None]:
    """A sparse matrix of ones, with a row for each basket, and the names of its columns as `_read` gives them."""
    from scipy import sparse

    baskets, codes, names = _read(case)
    shape = int(baskets.max()) + 1, int(codes.max()) + 1
    if np.all(baskets[1:] >= baskets[:-1]):
        starts = np.searchsorted(baskets, np.arange(shape[0] + 1, dtype=np.int32)).astype(np.int32)
        matrix = sparse.csr_array((np.ones(len(codes), dtype), codes, starts), shape, copy=not case.tidy)
    else:
        matrix = sparse.csr_array((np.ones(len(codes), dtype), (baskets, codes)), shape)
    if not case.tidy:
        matrix.sum_duplicates()
        matrix.data[:] = 1
    return matrix, names


def named(codes: NDArray[Any], names: pa.Array | None) -> pa.Array:
    return pa.array(codes) if names is None else names.take(codes)


def _read(case: Case) -> tuple[NDArray[Any], NDArray[Any], pa.Array | None]:
    """Each row's basket and item as small numbers, and the items' names unless the numbers are the names."""
    with ThreadPoolExecutor(CORES) as threads:
        if case.is_text:
            parse = csv.ParseOptions(delimiter="\x01", quote_char=False)
            convert = csv.ConvertOptions(column_types={"line": pa.string()})
            lines = csv.read_csv(case.path, csv.ReadOptions(column_names=["line"], block_size=1 << 22), parse, convert)

            def split(chunk: pa.Array) -> tuple[pa.Array, pa.Array]:
                lists = pc.split_pattern(chunk if case.tidy else pc.ascii_trim_whitespace(chunk), case.separator)
                return pc.list_value_length(lists), lists.flatten().cast(pa.int32()) if case.tidy else lists.flatten()

            lengths, items = map(pa.chunked_array, zip(*threads.map(split, lines["line"].chunks), strict=True))
            keys = pa.chunked_array([np.repeat(np.arange(len(lengths), dtype=np.int32), lengths.to_numpy())])
        else:
            keys, items = pq.read_table(case.path, columns=["basket", "item"]).columns
        (baskets, _), (codes, names) = threads.map(_numbered, (keys, items))
    return baskets, codes, names


def _numbered(column: pa.ChunkedArray) -> tuple[NDArray[Any], pa.Array | None]:
    if pa.types.is_integer(column.type):
        return column.cast(pa.int32()).to_numpy(), None
    encoded = column.dictionary_encode().combine_chunks()
    return encoded.indices.to_numpy(), encoded.dictionary


def _write(table: pa.Table, output: Path) -> None:
    output.mkdir()
    pq.write_table(table, output / "pairs.parquet")
