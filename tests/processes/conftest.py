import signal

import pytest


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell's background jobs ignore it, and so would the programs that they start."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
