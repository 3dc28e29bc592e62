import gc
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from convproof.base.stack import with_room

gc.set_threshold(100_000)  # Numba and SymPy keep millions of objects, which need few scans

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # the libraries and the tests stay to the end


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    """As the command line does, which spares deep recursion a tenth of its time."""
    item.runtest = partial(with_room, item.runtest)
