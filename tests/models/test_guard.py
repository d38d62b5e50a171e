"""The generators of accelerators, on a stand-in for torch."""

import sys
from types import SimpleNamespace

import pytest

from thornbench.models.guard import users_code


class Generator:
    def __init__(self, state, is_started=True):
        self.state, self.is_started = state, is_started

    def get(self):
        assert self.is_started, "asking for the state starts the device"
        return self.state

    def set(self, state):
        self.state = state


@pytest.mark.parametrize("is_started", [True, False])
def test_every_device_is_seeded_and_then_put_back(is_started, monkeypatch):
    cpu, cuda, mps = Generator("cpu"), Generator("cuda" if is_started else 99, is_started), Generator("mps")
    torch = SimpleNamespace(
        get_rng_state=cpu.get,
        set_rng_state=cpu.set,
        initial_seed=lambda: 99,
        default_generator=SimpleNamespace(manual_seed=cpu.set),
        cuda=SimpleNamespace(
            is_available=lambda: True,
            is_initialized=lambda: is_started,
            get_rng_state_all=cuda.get,
            set_rng_state_all=cuda.set,
            manual_seed_all=cuda.set,
        ),
        backends=SimpleNamespace(mps=SimpleNamespace(is_available=lambda: True)),
        mps=SimpleNamespace(get_rng_state=mps.get, set_rng_state=mps.set, manual_seed=mps.set),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    before = [cpu.state, cuda.state, mps.state]
    with users_code(1, 1, 1234, set()):
        assert [cpu.state, cuda.state, mps.state] == [1234] * 3
    assert [cpu.state, cuda.state, mps.state] == before
