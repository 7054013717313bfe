"""Session-aware recommendations for online shops."""

import gc

# Loading numba's kernels makes many objects and no garbage. By default, looking for some takes a
# sixth of every process's start.
gc.set_threshold(100_000)
