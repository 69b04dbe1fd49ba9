"""`--value-col`: each row's value, as a whole number of ten-thousandths, so that sums of values are exact."""

import decimal
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.number_text import ONLY_A_NUMBER
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.layouts.extra_columns import Attached, ExtraColumn, column_of, first_marked, for_entries
from freqpairs.io.layouts.one_hot import MISSING
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.measures.sums import VALUE_UNIT
from freqpairs.stages.rows import Rows

# A product of floats is nearer than this share of itself to that of the numbers as they are written.
FLOAT_ERROR = 1e-15
# No row may hold so many units, which 64 bits could not add up.
TOO_MANY_UNITS = 2.0**62
_WITH_DECIMAL_COMMA = r"^[-+]?(\d*|\d{1,3}(\.\d{3})+)(,\d+)?$"
# With a decimal point after them, or several of them, commas can only part thousands.
_WITH_THOUSANDS = r"^[-+]?\d{1,3}(,\d{3})+(\.\d+|,\d{3})$"


@dataclass(frozen=True)
class ValueColumn(ExtraColumn):
    """Reads one column, or two that are multiplied. The product is rounded to four places, half to even."""

    factors: tuple[str, ...]
    item: str
    decimal_comma: bool
    skip_bad_rows: bool

    @property
    def names(self) -> tuple[str, ...]:
        return self.factors

    def check(self, schema: pa.Schema) -> None:
        if pa.types.is_list(schema.field(self.item).type):
            raise UsageError(
                f"--value-col needs a value for each item, but each row has a list of items in {excerpt(self.item)}. "
                "Give an item a row, or name the fields of a list of structs, such as lines.sku and lines.price"
            )
        for name in self.factors:
            column_type = schema.field(name).type
            is_number = any(
                is_a(column_type) for is_a in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
            )
            if not (is_number or column_type in (pa.string(), pa.null())):
                raise UsageError(f"--value-col {excerpt(name)} is of type {column_type}, but must hold numbers")

    def attach(self, rows: Rows, table: pa.Table, source: str) -> Attached:
        factors = [self._floats(column_of(table, name)) for name in self.factors]
        with np.errstate(all="ignore"):
            units = factors[0] * VALUE_UNIT
            for factor in factors[1:]:
                units *= factor
        rejected = {}
        largest = max(units.max(initial=0), -units.min(initial=0))
        if not largest < TOO_MANY_UNITS:  # This also holds for NaN.
            rejected["bad_rows"] = is_bad = ~(np.abs(units) < TOO_MANY_UNITS)
            if not self.skip_bad_rows:
                self._refuse(table, factors, is_bad, source)
            units[is_bad] = 0
            largest = np.abs(units).max()
        rounded = np.rint(units)
        values = rounded.astype(np.int64)
        # Floats cannot tell on which side of a half such a product lies, so it is worked out again in decimals.
        units -= rounded
        unsure = np.flatnonzero(np.abs(units, out=units) >= 0.5 - FLOAT_ERROR * largest)
        if rejected:
            unsure = unsure[~rejected["bad_rows"][unsure]]
        if len(unsure):
            values[unsure] = self._exact_units(table, unsure)
        return Attached(replace(rows, values=for_entries(rows, values)), rejected)

    def _floats(self, column: pa.ChunkedArray) -> Array:
        """Null is 0, and a cell that is no number is NaN."""
        if pa.types.is_integer(column.type) or column.type == pa.float64():
            numbers = np.asarray(flat(column), np.float64)
            # pandas writes NaN for a missing number, and a null comes as NaN too.
            return np.where(np.isnan(numbers), 0, numbers) if np.isnan(numbers.sum()) else numbers
        codes, cells = encoded(column)
        floats: Array = np.asarray(self._numerals(cells).cast(pa.float64())).take(codes)
        return floats

    def _numerals(self, cells: pa.Array) -> pa.Array:
        """The cells as plain decimal numbers. It is "0" for a missing one, and null for one that is no number."""
        texts = Cleaning(is_text=True).values(cells.cast(pa.string())).fill_null("0")
        texts = pc.if_else(pc.is_in(texts, pa.array(MISSING)), "0", texts)
        if cells.type == pa.string() and self.decimal_comma:
            with_point = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
            texts = pc.if_else(pc.match_substring_regex(texts, _WITH_DECIMAL_COMMA), with_point, None)
        else:
            has_thousands = pc.match_substring_regex(texts, _WITH_THOUSANDS)
            texts = pc.if_else(has_thousands, pc.replace_substring(texts, ",", ""), texts)
        return pc.if_else(as_mask(pc.match_substring_regex(texts, ONLY_A_NUMBER)), texts, None)

    def _exact_units(self, table: pa.Table, chosen: Array) -> Array:
        """A float stands for the shortest decimal that gives it. Each distinct product is worked out once."""
        factors = [flat(column_of(table, name).take(chosen)) for name in self.factors]
        codes, firsts = encode(*factors)
        products = []
        with decimal.localcontext(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_EVEN):
            for numerals in zip(*(self._numerals(factor.take(firsts)).to_pylist() for factor in factors), strict=True):
                product = decimal.Decimal(VALUE_UNIT)
                for numeral in numerals:
                    product *= decimal.Decimal(numeral)
                products.append(int(product.to_integral_value()))
        return np.array(products, np.int64).take(codes)

    def _refuse(self, table: pa.Table, factors: list[Array], is_bad: Array, source: str) -> NoReturn:
        row = int(is_bad.argmax())
        # The cell at fault is one that is no number, or else the largest.
        sizes = [np.inf if np.isnan(factor[row]) else abs(factor[row]) for factor in factors]
        name = self.factors[int(np.argmax(sizes))]
        cell, file = first_marked(table, name, is_bad, source)
        fault, remedy = "is no number", "Save the column as plain numbers, with no currency"
        if np.isfinite(max(sizes)):
            fault, remedy = "is so large that a sum of values would overflow", "Check that the column holds amounts"
        elif self.decimal_comma and "." in str(cell):
            remedy = "If its point is a decimal point, drop --decimal-comma"
        elif "," in str(cell) and not self.decimal_comma:
            remedy = "If its comma is a decimal comma, give --decimal-comma. Otherwise save plain numbers"
        raise UsageError(
            f"in {file}, --value-col {excerpt(name)} holds {excerpt(cell)}, which {fault}. {remedy}, or leave such "
            "rows out with --skip-bad-rows"
        )
