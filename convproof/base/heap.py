"""Keep memory that NumPy frees, for work that makes many large arrays for a moment."""

import numpy as np

_BYTES = 30 * 2**20  # glibc heeds blocks of up to 32 MB


def keep_freed_memory() -> None:
    """glibc gives the top of its heap back to the system, which clears each page for its next use.

    That can take half of the time. But it keeps twice the largest block that was ever freed: see
    the dynamic threshold in mallopt(3). This block is never touched, so it costs nothing.
    """
    np.empty(_BYTES, np.uint8)
