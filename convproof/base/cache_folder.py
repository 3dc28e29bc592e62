"""Where compiled kernels and templates are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """It is safe to delete."""
    return Path(os.environ.get("CONVPROOF_CACHE") or platformdirs.user_cache_dir("convproof"))
