"""Convert a workbook's sheet to CSV, so that it means what the same sheet means when it is exported."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import as_mask
from freqpairs.io.columns import find_column, listed
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.files.unpacking import opened, unpacked

# fastexcel writes numbers to 9 decimal places, so these may show more digits than the 15 that a sheet keeps.
_MAYBE_OVER_15_DIGITS = r"^-?(\d{16,}|\d{7,}\.\d+)$"


def as_csv(file: InputFile, sheet: str | None, backend: Backend) -> InputFile:
    """Convert a workbook in memory. The driver does this, as a sheet is small and cannot be read in parts."""
    import fastexcel

    with opened(file, backend) as raw:
        content = b"".join(unpacked(raw, file, 1 << 24))
    try:
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if sheet is not None:
            index = find_column(sheet, names, file.shown)
            if index is None:
                raise UsageError(f"{file.shown} has no sheet {excerpt(sheet)}. Its sheets are {listed(names)}")
            names = [names[index]]
        sheets = {name: book.load_sheet(name, header_row=None, dtypes="string") for name in names}
        filled = [name for name, each in sheets.items() if each.height and (sheet or each.visible == "visible")]
        if len(filled) > 1:
            raise UsageError(f"{file.shown} has data on the sheets {listed(filled)}. Pick one with --sheet")
        text = pa.BufferOutputStream()
        for name in filled:
            csv.write_csv(_as_shown(sheets[name].to_arrow(), book, name), text, csv.WriteOptions(include_header=False))
    except fastexcel.FastExcelError as error:
        cause = excerpt(str(error).partition("\n")[0])
        raise UsageError(f"cannot read {file.shown} as a workbook: {cause}. Save it again, with no password") from None
    content = text.getvalue().to_pybytes()
    return replace(file, uri=f"{file.uri}.csv", member=None, size=len(content), content=content)


def _as_shown(sheet: pa.RecordBatch, book: Any, name: str) -> pa.RecordBatch:
    """Write cells as the sheet shows them: dates with no time, times with no date, and numbers to 15 digits."""
    columns = []
    as_booleans = None
    for place, cells in enumerate(sheet.columns):
        times = cells.filter(pc.match_substring_regex(cells, r"^\d{4}-\d\d-\d\d \d\d:"))
        if pc.all(pc.starts_with(times, "1899-12-31 ")).as_py():  # A sheet stores a time alone on its day zero.
            cells = pc.replace_substring_regex(cells, r"^1899-12-31 ", "")
        elif pc.all(pc.ends_with(times, " 00:00:00")).as_py():
            cells = pc.replace_substring_regex(cells, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
        is_long = as_mask(pc.match_substring_regex(cells, _MAYBE_OVER_15_DIGITS))
        if is_long.any():
            # Digits stored as text must stay whole. Read as booleans, such cells are null, and real numbers are not.
            if as_booleans is None:
                as_booleans = book.load_sheet(name, header_row=None, dtypes="boolean").to_arrow()
            is_long = is_long & as_mask(as_booleans.column(place).is_valid())
            shown = [_long_number(float(each)) for each in cells.filter(is_long).to_pylist()]
            cells = pc.replace_with_mask(cells, is_long, pa.array(shown, pa.string()))
        columns.append(cells)
    return pa.record_batch(columns, sheet.schema.names)


def _long_number(number: float) -> str:
    """Round to 15 digits. A number that loses whole digits gets an exponent, so that it is later refused as an id.

    >>> _long_number(1234567890.119999886), _long_number(1234567890123456781)
    ('1234567890.12', '1.2345678901234568E+18')
    """
    if abs(number) >= 1e15:
        return np.format_float_scientific(number).upper()
    return np.format_float_positional(number, precision=15, fractional=False, trim="-")
