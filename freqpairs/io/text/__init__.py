"""Read text files and workbooks.

The driver looks at the first lines of a few files (`files`). From those it finds the separator (`separators`) and the
header (`sniff`), and refuses a file that is laid out differently from what the options say (`misreads`, `positions`).

Each task then reads the bytes of its pieces (`pieces`), and cuts them into whole records (`decoding`, `quoting`).
It parses those as a basket a line (`lines`) or as a table (`table`).
"""
