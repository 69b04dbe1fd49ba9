"""Give rows their times and roles, and keep those of the period."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import python_values
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import require_simple
from freqpairs.io.layouts.times import BAD, MISSING, Clock
from freqpairs.io.row_filters import FILTERED
from freqpairs.io.tables import encoded
from freqpairs.kernels.jit import Array
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT
from freqpairs.options import Options
from freqpairs.options.time import Period, nanoseconds, written
from freqpairs.stages.rows import Counters, Rows, Timing

# Where the tables of several files are joined before their times are read, a last column says whose each row is.
FILE_COLUMN = "freqpairs file"


def timing_of(options: Options) -> Timing:
    gap, within = (None if each is None else nanoseconds(each) for each in (options.session_gap, options.within))
    return Timing(gap, within, options.ordered, bool(options.event_col))


def recorded_period(period: Period, events: tuple[int, ...]) -> dict[str, str | None] | None:
    """For the summary. `events` has the times of the oldest and the newest that were counted."""
    ends = (None if end == open_end else written(end) for end, open_end in zip(period, Period(), strict=True))
    names = "since", "until", "first_event", "last_event"
    return dict(zip(names, (*ends, *map(written, events)), strict=True)) if events else None


@dataclass(frozen=True)
class EventColumns:
    clock: Clock | None
    kind: str | None
    kinds: tuple[tuple[str, ...], tuple[str, ...]]  # of antecedents, and of consequents
    has_sessions: bool
    skip_bad_rows: bool
    cleaning: Cleaning

    @classmethod
    def of(cls, options: Options, *, is_text: bool) -> "EventColumns":
        kinds, has_sessions = (options.from_, options.to), options.session_gap is not None
        return cls(Clock.of(options), options.event_col, kinds, has_sessions, options.skip_bad_rows, Cleaning(is_text))

    @property
    def names(self) -> tuple[str | None, ...]:
        return self.clock.name if self.clock else None, self.kind

    def check(self, schema: pa.Schema) -> None:
        if self.clock:
            self.clock.check(schema.field(self.clock.name).type)
        if self.kind:
            self._named(self.kinds[0] + self.kinds[1], require_simple(self.kind, schema.field(self.kind).type))

    def attach(self, rows: Rows, table: pa.Table, source: str) -> Rows:
        """`rows` has a row for each of the table's."""
        failing: dict[str, Array] = {}
        if self.clock:
            times = self.clock.read(table.column(table.column_names.index(self.clock.name)))
            rows = replace(rows, times=_for_entries(rows, times))
            if len(times) and not (self.clock.period.since <= times.min() and times.max() < self.clock.period.until):
                failing = {"no_time": times == MISSING, "bad_rows": times == BAD}
                failing[FILTERED] = (times > BAD) & ~self.clock.period.meets(times, times)
                self._refuse(self.clock, table, np.flatnonzero(failing["bad_rows"]), source)
        if self.kind:
            roles, seen = self._roles(table.column(table.column_names.index(self.kind)))
            rows = replace(rows, roles=_for_entries(rows, roles), counters=rows.counters + seen)
            if not self.has_sessions:
                failing["other_events"] = np.logical_and.reduce([roles == 0, *(~mask for mask in failing.values())])
        counters = Counters({reason: int(np.count_nonzero(mask)) for reason, mask in failing.items()})
        if not counters.total():
            return rows
        kept = np.flatnonzero(~np.logical_or.reduce(list(failing.values())))
        return replace(rows.take(kept), counters=rows.counters + counters)

    def _refuse(self, clock: Clock, table: pa.Table, bad: Array, source: str) -> None:
        if len(bad):
            row = table.slice(int(bad[0]), 1)
            file = row[FILE_COLUMN][0].as_py() if FILE_COLUMN in row.column_names else source
            [value] = python_values(row.column(row.column_names.index(clock.name)))
            clock.refuse(value, file, skip=self.skip_bad_rows)

    def _roles(self, column: pa.ChunkedArray) -> tuple[Array, Counters]:
        """Also notes which of the named kinds occur."""
        codes, values = encoded(column)
        roles, seen, values = np.zeros(len(values), np.uint8), Counters(), self.cleaning.values(values)
        for role, names in zip((ANTECEDENT, CONSEQUENT), self.kinds, strict=True):
            named = self._named(names, values.type)
            roles[as_mask(pc.is_in(values, named, skip_nulls=True))] |= role
            seen.update(
                ("kind", name) for name, occurs in zip(names, as_mask(pc.is_in(named, values)), strict=True) if occurs
            )
        return roles.take(codes), seen

    def _named(self, names: tuple[str, ...], kind: pa.DataType) -> pa.Array:
        try:
            return self.cleaning.named(names, kind)
        except UsageError:
            raise UsageError(
                f"--event-col {excerpt(self.kind)} is of type {kind}, so --from and --to must be values of that type"
            ) from None


def _for_entries(rows: Rows, values: Array) -> Array:
    lengths = np.diff(rows.offsets)
    return values if (lengths == 1).all() else np.repeat(values, lengths)
