"""The sparse Kalman filter and its smoother against the dense textbook ones."""

import numpy as np

from versors.engine.cpu.flow import loop
from versors.engine.cpu.kernel import kernel
from versors.imu.kernels.kalman import Adjoint, Kalman

SIZE, STEPS, NOISE, WANDER, FADING = 16, 12, 0.3, 0.01, 0.9
TRANSITION = {0: {0: 1.0, 9: 0.1, 15: -0.2}, 3: {3: 0.9, 0: 0.5, 7: 0.3}, 5: {5: 0.7, 3: 0.3}}
FADED, MEASURED = range(13, 15), {5: 1.0, 14: -0.5, 2: 0.2}


@kernel
def filter_and_smooth(memory, values, traces, history, smoothed):
    kalman, adjoint = Kalman(memory, SIZE), Adjoint(memory, SIZE)
    for step in loop(0, STEPS):
        kalman.predict(TRANSITION)
        kalman.fade(FADED, values[0].like(FADING))
        kalman.widen(range(SIZE), WANDER)
        kalman.observe(MEASURED, values[step], NOISE, traces[step])
        for i in loop(0, SIZE + 1):
            history[step, i, 0] = memory[i].load(0, SIZE)
    for countdown in loop(0, STEPS):
        step = STEPS - 1 - countdown
        for i in loop(0, SIZE):
            smoothed[step, i] = history[step, SIZE, i] + adjoint.shift(history[step, i])
        adjoint.observe(MEASURED, traces[step])
        adjoint.fade(FADED, FADING)
        adjoint.predict(TRANSITION)


def dense(row):
    return np.array([row.get(i, 0.0) for i in range(SIZE)])


def test_against_rauch_tung_striebel(rng):
    root, x, values = rng.normal(size=(SIZE, SIZE)), rng.normal(size=SIZE), rng.normal(size=STEPS)
    p = root @ root.T
    history, smoothed = np.empty((STEPS, SIZE + 1, SIZE)), np.empty((STEPS, SIZE))
    traces = np.empty((STEPS, SIZE + 2))
    filter_and_smooth(float).run(np.vstack([p, x]), values, traces, history, smoothed)

    f, h = np.array([dense(TRANSITION.get(i, {i: 1.0})) for i in range(SIZE)]), dense(MEASURED)
    f[FADED] *= FADING
    priors, posteriors = [], []
    for value in values:
        x, p = f @ x, f @ p @ f.T + WANDER * np.eye(SIZE)
        priors.append((x, p))
        gain = p @ h / (h @ p @ h + NOISE)
        x, p = x + gain * (value - h @ x), p - np.outer(gain, h @ p)
        posteriors.append((x, p))
    assert np.allclose(history, [np.vstack([p, x]) for x, p in posteriors], rtol=0, atol=1e-12)
    assert np.array_equal(history[:, :SIZE], history[:, :SIZE].mT)

    expected = [x]
    for (x, p), (next_x, next_p) in zip(posteriors[-2::-1], priors[:0:-1], strict=True):
        expected.append(x + p @ f.T @ np.linalg.solve(next_p, expected[-1] - next_x))
    assert np.allclose(smoothed, expected[::-1], rtol=0, atol=1e-10)
