"""Print the accuracy tables of `versors.imu`: `python tools/imu_accuracy.py [TABLE ...]`.

Cells are total / inclination RMSE in degrees. It needs ../shared/data/imu, `vqf` and `ahrs`.
"""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from versors import imu, quat

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from imu_motion import altered_trials, simulations, trials, vqf

HEADINGS = "Online", "VQF online", "Offline", "VQF offline"
CANDIDATES, SPREAD = 300, 3.0


def ours(recording, every=1, **options):
    """Online, then offline."""
    found = (
        imu.estimate(*recording[:3], rate=recording.rate, offline=offline, **options)
        for offline in (False, True)
    )
    return np.array([recording.errors(result.rotations, every) for result in found])


def peer(recording):
    return np.array([recording.errors(vqf(recording, offline)) for offline in (False, True)])


def beside_vqf(recording):
    return np.stack([ours(recording), peer(recording)], axis=1).reshape(4, 2)


def table(headings, rows, mean=True):
    print(f"| | {' | '.join(headings)} |\n{'| --- ' * (len(headings) + 1)}|")
    for name, cells in (
        rows | ({"Mean": np.mean([*rows.values()], axis=0)} if mean else {})
    ).items():
        print(f"| {name} | {' | '.join(f'{a:.2f} / {b:.2f}' for a, b in cells)} |", flush=True)


def broad():
    table(HEADINGS, {name: beside_vqf(trial) for name, trial in trials().items()})


def rates():
    means = {
        f"{rate} Hz": np.mean([beside_vqf(t.resampled(rate)) for t in trials().values()], axis=0)
        for rate in (50, 100, 1000)
    }
    table(HEADINGS, means, mean=False)


def simulated():
    """Means over five seeds, none of which took part in the tuning."""
    means = {
        name: np.mean([beside_vqf(simulations(seed)[name]) for seed in range(1, 6)], axis=0)
        for name in simulations()
    }
    table(HEADINGS, means, mean=False)


def classic():
    """With the same gains and the same start."""
    from ahrs import filters

    def compared(trial):
        for method, theirs, frame in (
            ("madgwick", filters.Madgwick(frequency=trial.rate, gain=0.041), "NWU"),
            ("mahony", filters.Mahony(frequency=trial.rate, k_P=1.0, k_I=0.3), "ENU"),
        ):
            found = imu.estimate(*trial[:3], rate=trial.rate, frame=frame, method=method).rotations
            steps = [found[0]]
            for sample in list(zip(*trial[:3], strict=True))[1:]:
                steps.append(np.asarray(theirs.updateMARG(steps[-1], *sample)))
            to_enu = [1, 0, 0, frame == "NWU"]
            yield from (trial.errors(quat.multiply(to_enu, q)) for q in (found, steps))

    rows = {name: list(compared(trial)) for name, trial in trials().items()}
    table(("Madgwick", "ahrs", "Mahony", "ahrs"), rows)


def leave_one_out():
    """Score each trial with the parameters that do best without it.

    The candidates draw every parameter from a third of its default to three times it, and the
    defaults are not among them. That range, like the model, was chosen with all trials in view.
    """
    rng, defaults = np.random.default_rng(0), asdict(imu.Kalman())
    recordings = trials() | altered_trials() | simulations()
    errors = []
    for _ in range(CANDIDATES):
        method = imu.Kalman(**{k: v * SPREAD ** rng.uniform(-1, 1) for k, v in defaults.items()})
        errors.append([ours(r, every=7, method=method) for r in recordings.values()])
    errors, theirs = np.array(errors), np.array([peer(r) for r in recordings.values()])
    costs = np.log(errors / theirs).mean(axis=(2, 3))
    rows = {}
    for k, name in enumerate(trials()):
        others = [not other.startswith(name[:2]) for other in recordings]  # nor altered copies
        rows[name] = errors[costs[:, others].mean(axis=1).argmin(), k]
    table(HEADINGS[::2], rows)
    means = errors[:, : len(rows)].mean(axis=1)
    spread = {f"Candidates, {q}th percentile": np.percentile(means, q, axis=0) for q in (50, 90)}
    print()
    table(HEADINGS[::2], spread, mean=False)


if __name__ == "__main__":
    tables = {f.__name__: f for f in (broad, rates, simulated, classic, leave_one_out)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; all by default")
    for chosen in parser.parse_args().tables or tables:
        print(f"\n## {chosen}\n")
        tables[chosen]()
