"""A shop's product export has a row for each variant, and fills a product's own columns on its first row only.

Such a column is refused, unless `--fill-down` names it. It is then filled within each product, so that a product
with no value does not take that of the one above. No option says which rows are one product, so that is found here.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import ArrowCannotRead, UsageError, WrongGuess, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import find_column
from freqpairs.io.lookups.lookup_table import FillDown, LookupTable
from freqpairs.io.tables import flat
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array

log = logging.getLogger("freqpairs")

# The pattern is looked for in this many rows, and the column that names the product among this many columns.
SAMPLE_ROWS = 100_000
LEADING_COLUMNS = 6
# The pattern is believed if every product with variants has it, or if chance would give it less often than this.
UNLIKELY = 0.01


class _Products(NamedTuple):
    """The first rows of the catalogue, cut into products by one of its columns."""

    column: str
    starts: Array  # Whether each row is the first of a product.
    has_id: Array
    is_filled: dict[str, Array]  # For each column in use, whether each row has a value.

    def fills_first_rows_only(self, name: str) -> bool:
        is_filled = self.is_filled[name]
        is_variant = ~self.starts & self.has_id  # Rows with no id, such as those of further images, do not matter.
        filled = int(is_filled[self.starts].sum())
        if filled < 2 or (is_filled & is_variant).any():
            return False
        first_row = np.maximum.accumulate(np.where(self.starts, np.arange(len(self.starts)), 0))
        has_value_above = is_filled[first_row[is_variant]]
        if not has_value_above.any():
            return False
        products = int(self.starts.sum())
        log_chance = _log_choices(products, filled) - _log_choices(products + len(has_value_above), filled)
        return bool(has_value_above.all()) or log_chance < math.log(UNLIKELY)


def plan_fill_down(table: LookupTable, names: Sequence[str]) -> FillDown | None:
    """Say how to fill the columns in use, `names`. Refuse one that needs filling, but is not in `--fill-down`."""
    if table.is_input:  # Its rows are order lines, and not variants.
        return None
    columns = [name for name in _stored_names(table, names) if name != table.id_column]
    to_fill = [name for name in _stored_names(table, table.run.options.fill_down) if name in columns]
    if not columns:
        return None
    sample = table.first_rows(columns, SAMPLE_ROWS)
    with_gaps = [name for name in columns if name in to_fill or _cells(sample, name).null_count]
    if not with_gaps:
        return None
    groupings = list(_groupings(table, with_gaps))
    for products in groupings:
        unfilled = [name for name in with_gaps if name not in to_fill and products.fills_first_rows_only(name)]
        if unfilled:
            raise _unfilled(table, products.column, unfilled)
    if not to_fill:
        return None
    fitting = [products for products in groupings if any(map(products.fills_first_rows_only, to_fill))]
    product_column = next((products.column for products in fitting or groupings), None)
    if product_column:
        log.info("--items: --fill-down stays within each product, by the column %s", excerpt(product_column))
    return FillDown(tuple(to_fill), product_column)


def _groupings(table: LookupTable, in_use: Sequence[str]) -> Iterator[_Products]:
    """Each way in which one of the first columns, or the ids themselves, may cut the rows into products."""
    id_position = table.columns.index(table.id_column)
    others = [name for name in table.plain_columns if name != table.id_column]
    for name in [*others[:LEADING_COLUMNS], table.id_column]:
        try:
            sample = table.first_rows([name, table.id_column, *in_use], SAMPLE_ROWS)
        except (WrongGuess, ArrowCannotRead):  # These make the run start again.
            raise
        except UsageError:  # A column that the run does not use may hold anything.
            continue
        cells = _cells(sample, name)
        starts = _product_starts(cells)
        if starts is None:
            continue
        # A title may be on first rows only, too. But after the ids, a few gaps more likely mean unknown values.
        has_gaps_after_ids = cells.null_count and table.columns.index(name) >= id_position
        if has_gaps_after_ids and (name in in_use or name == table.id_column or 3 * (~starts).sum() < len(starts)):
            continue
        is_filled = {each: as_mask(_cells(sample, each).is_valid()) for each in in_use}
        yield _Products(name, starts, as_mask(_cells(sample, table.id_column).is_valid()), is_filled)


def _product_starts(cells: pa.Array) -> Array | None:
    """Where a new value begins, if the column may name products: its values come in runs, and seldom come back."""
    if cells.null_count == len(cells) or pa.types.is_nested(cells.type) or _holds_fractions(cells):
        return None
    codes = encode(cells).codes
    starts: Array = as_mask(cells.is_valid()) & np.append(True, codes[1:] != codes[:-1])
    if starts.all() or len(np.unique(codes[starts])) < 0.9 * starts.sum():
        return None
    return starts


def _holds_fractions(cells: pa.Array) -> bool:
    """Prices and weights often come in runs too, but name nothing."""
    if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())
    return cells.type == pa.string() and bool(pc.match_substring_regex(cells, r"^\d+[.,]\d*[1-9]0*$").true_count)


def _unfilled(table: LookupTable, product_column: str, names: Sequence[str]) -> UsageError:
    options = " ".join(f"--fill-down {excerpt(name)}" for name in names)
    return UsageError(
        f"in {table.name}, the column {excerpt(names[0])} is filled only on the first row of each product (by the "
        f"column {excerpt(product_column)}), as in many shops' exports, so its other variants would have no value",
        f"Give {options}. If those rows are not variants, give them a value, or delete them",
    )


def _stored_names(table: LookupTable, names: Sequence[str]) -> list[str]:
    """The table's own spelling of these names. Those that it lacks are reported when they are read."""
    positions = (find_column(name, table.columns, table.name) for name in names)
    return list(dict.fromkeys(table.columns[position] for position in positions if position is not None))


def _cells(sample: pa.Table, name: str) -> pa.Array:
    return Cleaning(is_text=True).values(flat(sample[name]))


def _log_choices(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
