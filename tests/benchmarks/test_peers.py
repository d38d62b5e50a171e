import engines
import numpy as np
import peers
import pytest

import thornbench as tb
from thornbench.core.records import Task
from thornbench.core.seeding import Streams
from thornbench.models.mlp.network import Schedule


@pytest.mark.parametrize("name", [name for name in engines.TRAINERS if "compiled" not in name and "JAX" not in name])
def test_every_peer_does_the_same_work(name):
    """JAX is installed only for the benchmark, which makes this check itself."""
    streams = Streams(0, 1)
    work = peers.Work.of(Task(tb.Thornbury(train=300).draw(streams).train, streams, 2), 5, Schedule(epochs=3))
    found, expected = (np.concatenate(engines.TRAINERS[each](work), axis=None) for each in (name, "`engine: compiled`"))
    np.testing.assert_allclose(found, expected, atol=1e-4)
