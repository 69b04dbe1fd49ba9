"""Write results, and read their parts back.

`publish` puts a result's folder in place whole, by renames (`folders`) or by one upload (`objects`). `write` fills the
folder, with the lines that `encoding` makes and the `checksums` that `part_reader` later verifies.
A result that is one file goes to `files` or to `standard_output`.
"""
