"""Choosing helpers one at a time, each where it mends most, among all the bodies."""

from collections.abc import Callable, Sequence

import numpy as np

from versors.arrays import Floats
from versors.doctor.fitting.sites import Sites
from versors.doctor.fitting.solver import Solver, Trial

_TRIALS_EACH = 4
_LAST_REFITS = 6
_LEAST_GAIN = 2e-4  # of the squared error at the start


def add_helpers(
    solvers: Sequence[Solver],
    candidates: Sequence[list[Sites]],
    most: int,
    tolerance: float,
    progress: Callable[[float], None],
) -> None:
    """Give the solvers up to `most` helpers in all, from each one's `candidates`.

    The search is lazy: a site is tried only while its last trial gives hope that it is the best.
    """
    useful = [(solver, own) for solver, own in zip(solvers, candidates, strict=True) if own]
    if not useful:
        return
    listed = [(solver, sites) for solver, own in useful for sites in own]
    reaches = {solver: solver.reaches(own) for solver, own in useful}
    bones = np.array([len(sites) for _, sites in listed])
    least = _LEAST_GAIN * sum(float(solver.squares.sum()) for solver in reaches)
    # What each gained when it was last tried, as a share of the error that it could reach.
    promise, room = np.ones(len(listed)), most

    def stakes_of(solver: Solver) -> Floats:
        return reaches[solver] @ solver.squares * (not solver.is_within(tolerance)) + 1e-300

    by_solver = {solver: stakes_of(solver) for solver in reaches}
    while room:
        stakes = np.concatenate(list(by_solver.values())) / bones
        hopes = promise * stakes * (bones <= room)
        if hopes.max() <= least:
            break
        best: tuple[Solver, Trial] | None = None
        for k in np.argsort(-hopes, kind="stable")[: _TRIALS_EACH * (2 if room == most else 1)]:
            to_beat = best[1].gain if best else least
            if hopes[k] <= to_beat:
                break
            solver, sites = listed[k]
            trial = solver.trial(sites)
            promise[k] = trial.gain / stakes[k] if trial and trial.gain > least else 0
            if trial and trial.gain > to_beat:
                best = solver, trial
        if best:
            solver, trial = best
            solver.add(trial)
            solver.refit()
            solver.settle()
            by_solver[solver] = stakes_of(solver)
            room -= len(trial.choice.sites)
            progress(0.8 * (1 - room / most))
    for done in range(_LAST_REFITS):
        for solver in solvers:
            if solver.choices:
                solver.refit()
        progress(0.8 + 0.2 * (done + 1) / _LAST_REFITS)
