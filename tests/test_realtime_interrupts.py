"""Ctrl-C, wherever it lands, leaves a whole state and no thread at work."""

import _thread
import itertools
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from imu_motion import simulate
from numpy.testing import assert_array_equal

import versors
from versors import imu, quat, realtime
from versors.engine.cpu import threads
from versors.engine.cpu.flow import DONE


@pytest.fixture(autouse=True)
def three_threads():
    versors.set_threads(3)
    yield
    versors.set_threads(None)


def interrupted_at(moment, call, *arguments):
    """Whether `call` lasted until that line of Versors, where it then got Ctrl-C."""
    lines, tracer = itertools.count(), sys.gettrace()

    def trace(frame, event, _):
        if not frame.f_globals["__name__"].startswith("versors."):
            return None
        if event == "line" and next(lines) == moment:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call(*arguments)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(tracer)
    return False


def spinning(count, **options):
    simulation = realtime.Simulation(quat.random(count, seed=0), 1 / 60, **options)
    simulation.set_angular_velocity([1, 2, 3])
    return simulation


@pytest.mark.parametrize(("count", "ticks", "record"), [(5, 2, True), (800, 500, False)])
def test_a_step_stops_at_a_whole_tick(count, ticks, record):
    spinning(count, record=record).step(ticks)  # compiles
    for moment in itertools.count():
        simulation, reference = (spinning(count, record=record) for _ in range(2))
        if not interrupted_at(moment, simulation.step, ticks):
            break
        reference.step(simulation.tick)
        assert simulation.hash() == reference.hash()
        assert not record or simulation.log().to_bytes() == reference.log().to_bytes()
    assert moment > 20


@pytest.mark.parametrize("policy", ["mark", "identity"])
@pytest.mark.parametrize(
    "change",
    [
        lambda s, _: s.set_angular_velocity([[1, 0, 0], [np.nan, 0, 0]]),
        lambda s, _: s.apply_delta([[0, 1, 0, 0], [0, 0, 0, 0]]),
        lambda s, saved: s.restore(saved),
    ],
)
def test_an_input_is_taken_wholly_or_not_at_all(change, policy):
    def run(moment):
        simulation = spinning(2, record=True, on_invalid=policy)
        saved = simulation.save()
        simulation.step(2)
        stopped = interrupted_at(moment, change, simulation, saved)
        simulation.step()
        return stopped, (simulation.hash(), simulation.log().to_bytes())

    allowed = {run(-1)[1], run(0)[1]}
    assert len(allowed) == 2
    for moment in itertools.count():
        stopped, result = run(moment)
        assert result in allowed
        if not stopped:
            break


def test_an_endless_step_can_be_stopped():
    simulation, reference = spinning(4000), spinning(4000)
    simulation.step()
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.step(10**12)
    reference.step(simulation.tick)
    assert simulation.hash() == reference.hash()


def test_no_thread_outlives_an_interrupted_call():
    started, finished, helping = [], [], threading.Event()

    def run(start, stop, scratch):
        if threading.current_thread() is threading.main_thread():
            helping.wait()
            raise KeyboardInterrupt
        started.append(start)
        helping.set()
        time.sleep(0.2)
        finished.append(start)
        return DONE

    with pytest.raises(KeyboardInterrupt):
        threads.run(SimpleNamespace(run=run), 12, 1e9, 0, ())
    assert sorted(started) == sorted(finished)
    assert 0 < len(finished) < 11


def test_an_interrupted_block_of_samples_can_be_given_again(monkeypatch):
    gyr, acc = (np.resize(part, (40_000, 3)) for part in simulate(seconds=12, rest=2)[:2])
    times, stream, run, calls = np.arange(len(gyr)) / 100, imu.Filter(), threads.run, []
    expected = imu.Filter().update(gyr, acc, times=times)

    def fail_second(*arguments):
        calls.append(run(*arguments))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(threads, "run", fail_second)
    with pytest.raises(KeyboardInterrupt):
        stream.update(gyr, acc, times=times)
    assert_array_equal(stream.update(gyr, acc, times=times), expected)
