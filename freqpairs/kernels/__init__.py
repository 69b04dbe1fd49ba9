"""Compiled loops that take arrays and return arrays. Nothing here imports PySpark.

`jit` has what is needed to declare a kernel. A kernel cannot allocate, so most have a Python function beside them that
makes their outputs and scratch arrays.

A mispredicted branch costs more than the rest of a typical loop here. Many loops therefore append without a branch:
they always write the next element, and then add 0 or 1 to the size. Their outputs have a spare element for that write.
They also `prefetch` what a later iteration will need; the distances are in iterations.
"""
