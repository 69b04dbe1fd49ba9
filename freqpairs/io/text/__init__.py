"""Text files. `transport` fetches bytes, `decoding` and `quoting` cut them into whole records, `sniff` finds the
separator and header, and `lines` or `table` parses them."""
