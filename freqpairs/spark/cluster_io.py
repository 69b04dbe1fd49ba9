"""The reading, filtering and writing that `io` asks of a cluster, for both kinds of Spark.

Most runs need none of it, so each method loads its module only when it is called.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from freqpairs.backends.base import Data, T
from freqpairs.backends.paths import Path
from freqpairs.io.columns import Wanted
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.files.scan import Scan
from freqpairs.io.row_filters import Where
from freqpairs.io.source import Source
from freqpairs.io.tables import Input, Part
from freqpairs.options import Options
from freqpairs.spark.backend import SparkBackend
from freqpairs.stages.result_rows import ResultRows
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.io.output.encoding import Encoder
    from freqpairs.io.output.write import Written


class SparkWithIO(SparkBackend):
    """The base of both Spark backends. Its methods are described in `io.cluster`."""

    def open_source(self, source: Source, name: str, options: Options, tuning: Tuning) -> Input:
        from freqpairs.spark.reading.frame_input import FrameInput

        return FrameInput(source, name, options, tuning, self)

    def source_locations(self, source: Source, options: Options) -> list[str]:
        from freqpairs.spark.reading.frame_input import stored_at

        return stored_at(source, options, self)

    def run_scan(self, scan: Scan[T], tuning: Tuning) -> Data[T]:
        from freqpairs.spark.reading.files import run_scan

        return run_scan(self, scan, tuning)

    def infer_schema(
        self, format: str, files: Sequence[InputFile], options: Options
    ) -> tuple[pa.Schema, dict[str, str]]:
        from freqpairs.spark.reading.inference import infer_schema

        return infer_schema(self, format, files, options)

    def unpacked_head(self, uri: str, size: int) -> bytes:
        return self.hadoop_path(uri).unpacked_head(size)

    def filter_rows(self, parts: Data[Part], where: Where, wanted: Wanted, block_bytes: int) -> Data[Part]:
        from freqpairs.spark.reading.filtering import filtered

        return filtered(self, parts, where, wanted, block_bytes)

    def write_parts(self, rows: ResultRows, folder: Path, encoder: "Encoder") -> list["Written"]:
        from freqpairs.spark.writing.parts import write_parts

        return write_parts(self, rows, folder, encoder)
