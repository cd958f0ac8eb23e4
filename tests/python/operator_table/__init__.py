"""The operator table: an entry for every public operation. test_operator_table.py runs it."""

from operator_table import control, elementwise, indexing, linalg, lists, reductions, shapes

TABLE = [
    op for part in (elementwise, reductions, shapes, indexing, linalg, control, lists) for op in part.ENTRIES
]
