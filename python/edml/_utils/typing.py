"""Type aliases that every layer may import."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int32]
FloatMatrix = NDArray[np.floating[Any]]
RandomStateLike = int | np.random.RandomState | np.random.Generator | None
ProgressCallback = Callable[[float], object] | None
IndexArray = NDArray[np.intp]
