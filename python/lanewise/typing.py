"""Aliases for annotating code that uses lanewise."""

from typing import Any, TypeAlias

import numpy

from lanewise._core import Array

__all__ = ["ArrayLike", "DTypeLike"]

ArrayLike: TypeAlias = Array | numpy.ndarray[Any, Any] | numpy.bool_ | numpy.number[Any] | bool | int | float
DTypeLike: TypeAlias = str | type[Any] | numpy.dtype[Any]
