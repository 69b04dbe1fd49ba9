"""Give rows their times and roles, and keep those of the period."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import require_simple
from freqpairs.io.layouts.extra_columns import Attached, ExtraColumn, column_of, first_marked, for_entries
from freqpairs.io.layouts.time_of_day import TimeOfDay
from freqpairs.io.layouts.times import BAD, DAY, MISSING, Clock
from freqpairs.io.row_filters import FILTERED
from freqpairs.io.tables import encoded
from freqpairs.kernels.jit import Array
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT
from freqpairs.options import Options
from freqpairs.options.time import Period, nanoseconds, written
from freqpairs.stages.rows import Counters, Rows, Timing


def timing_of(options: Options) -> Timing:
    gap = None if options.session_gap is None else nanoseconds(options.session_gap)
    within = None if options.within is None else nanoseconds(options.within)
    return Timing(gap, within, options.ordered, bool(options.event_col))


def recorded_period(period: Period, events: tuple[int, ...]) -> dict[str, str | None] | None:
    """Describe the period for the summary. `events` has the times of the oldest and the newest that were counted."""
    if not events:
        return None
    oldest, newest = events
    return {
        "since": None if period.since == Period().since else written(period.since),
        "until": None if period.until == Period().until else written(period.until),
        "first_event": written(oldest),
        "last_event": written(newest),
    }


@dataclass(frozen=True)
class TimeColumn(ExtraColumn):
    """Reads `--time-col`, which is one column, or a date and a time of day."""

    clock: Clock
    time_of_day: TimeOfDay | None
    period: Period
    skip_bad_rows: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (self.clock.name, self.time_of_day.name) if self.time_of_day else (self.clock.name,)

    def check(self, schema: pa.Schema) -> None:
        self.clock.check(schema.field(self.clock.name).type)
        if self.time_of_day:
            self.time_of_day.check(schema.field(self.time_of_day.name).type)

    def attach(self, rows: Rows, table: pa.Table, source: str) -> Attached:
        times = self._read(self.clock, table, source)
        if self.time_of_day:
            self._require_dates(times, table, source)
            since_midnight = self._read(self.time_of_day, table, source)
            lower = np.minimum(times, since_midnight)  # This is MISSING or BAD if either is.
            times = np.where(lower <= BAD, lower, times + since_midnight)
        rows = replace(rows, times=for_entries(rows, times))
        if not len(times) or (self.period.since <= times.min() and times.max() < self.period.until):
            return Attached(rows, {})
        is_outside = ~self.period.meets(times, times)
        return Attached(rows, {"no_time": times == MISSING, "bad_rows": times == BAD, FILTERED: is_outside})

    def _read(self, reader: Clock | TimeOfDay, table: pa.Table, source: str) -> Array:
        times = reader.read(column_of(table, reader.name))
        is_bad = times == BAD
        if is_bad.any():
            value, file = first_marked(table, reader.name, is_bad, source)
            reader.refuse(value, file, skip=self.skip_bad_rows)
        return times

    def _require_dates(self, times: Array, table: pa.Table, source: str) -> None:
        """A time of day that was added to another would give a wrong time."""
        is_not_midnight = (times > BAD) & (times % DAY != 0)
        if is_not_midnight.any():
            value, file = first_marked(table, self.clock.name, is_not_midnight, source)
            raise UsageError(
                f"in {file}, the first --time-col, {excerpt(self.clock.name)}, holds {excerpt(str(value))}, which is "
                "more than a date. Give it alone, or name a column of dates"
            )


@dataclass(frozen=True)
class KindColumn(ExtraColumn):
    """Reads `--event-col`, and gives each event the roles of its kind."""

    name: str
    antecedent_kinds: tuple[str, ...]
    consequent_kinds: tuple[str, ...]
    keeps_other_kinds: bool  # They keep a session alive, and are left out only once it is cut.
    cleaning: Cleaning

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def check(self, schema: pa.Schema) -> None:
        column_type = require_simple(self.name, schema.field(self.name).type)
        self._as_values(self.antecedent_kinds + self.consequent_kinds, column_type)

    def attach(self, rows: Rows, table: pa.Table, source: str) -> Attached:
        codes, kinds = encoded(column_of(table, self.name))
        kinds = self.cleaning.values(kinds)
        role_of_kind = np.zeros(len(kinds), np.uint8)
        seen = Counters()  # A named kind that never occurs gets a warning.
        for role, names in (ANTECEDENT, self.antecedent_kinds), (CONSEQUENT, self.consequent_kinds):
            named = self._as_values(names, kinds.type)
            role_of_kind[as_mask(pc.is_in(kinds, named, skip_nulls=True))] |= role
            occurs = as_mask(pc.is_in(named, kinds))
            seen.update(("kind", names[index]) for index in np.flatnonzero(occurs))
        roles = role_of_kind.take(codes)
        rows = replace(rows, roles=for_entries(rows, roles), counters=rows.counters + seen)
        return Attached(rows, {} if self.keeps_other_kinds else {"other_events": roles == 0})

    def _as_values(self, names: tuple[str, ...], column_type: pa.DataType) -> pa.Array:
        try:
            return self.cleaning.named(names, column_type)
        except UsageError:
            raise UsageError(
                f"--event-col {excerpt(self.name)} is of type {column_type}, so --from and --to must be values of that "
                "type"
            ) from None
