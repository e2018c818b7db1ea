import os
import sys

import pytest


@pytest.fixture(scope="module", autouse=True)
def one_core():
    """llama.cpp's threads spin while they wait for each other, as they must beside other tests."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[os.getpid() % len(cores)]})
    yield
    os.sched_setaffinity(0, cores)
