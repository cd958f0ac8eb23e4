"""The operator table: an entry for every public operation. test_operator_table.py runs it."""

from operator_table import control, elementwise, indexing, linalg, lists, reductions, shapes, special

PARTS = (elementwise, reductions, shapes, indexing, linalg, special, control, lists)
TABLE = [op for part in PARTS for op in part.ENTRIES]
