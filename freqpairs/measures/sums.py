"""The sums that can be taken beside a pair's count. Each is a whole number, added up over the pair's baskets."""

from enum import StrEnum

# A basket of n items weighs this divided by n - 1, rounded down. Every number up to 16 divides it.
WEIGHT_UNIT = 720_720
# Values are counted in ten-thousandths.
VALUE_UNIT = 10_000


class Sum(StrEnum):
    """The row is the item that a pair leads from, and the partner is the other one."""

    WEIGHT = "weight"
    MARKED = "marked"  # This is the pair's count among the marked baskets.
    ROW_VALUE = "row_value"
    PARTNER_VALUE = "partner_value"
    MARKED_ROW_VALUE = "marked_row_value"
    MARKED_PARTNER_VALUE = "marked_partner_value"

    @property
    def turned(self) -> "Sum":
        """The name that this sum has once the two items have changed places."""
        return _TURNED.get(self, self)

    @property
    def is_marked_only(self) -> bool:
        return self in (Sum.MARKED, Sum.MARKED_ROW_VALUE, Sum.MARKED_PARTNER_VALUE)

    @property
    def is_of_values(self) -> bool:
        return self in _TURNED


_TURNED = {
    Sum.ROW_VALUE: Sum.PARTNER_VALUE,
    Sum.PARTNER_VALUE: Sum.ROW_VALUE,
    Sum.MARKED_ROW_VALUE: Sum.MARKED_PARTNER_VALUE,
    Sum.MARKED_PARTNER_VALUE: Sum.MARKED_ROW_VALUE,
}
