"""Choosing helpers among all the bodies: one at a time, each where it mends most."""

from collections.abc import Iterator, Sequence

import numpy as np

from versors.arrays import Floats
from versors.doctor.fitting.sites import Sites
from versors.doctor.fitting.solver import Solver, Trial

_TRIALS_EACH = 4
# What a helper's gain counts for, by how many already follow its joint. A joint left wholly pinched
# shows more than the last of the error at a mended one. More than four would only cancel each other
# in the clips, and not in other poses.
_PRIORITY = np.array([1, 0.7, 0.5, 0.35, 0])
_LEAST_GAIN = 2e-4  # of the squared error at the start


def added_helpers(
    solvers: Sequence[Solver], candidates: Sequence[list[Sites]], most: int, tolerance: float
) -> Iterator[tuple[int, int]]:
    """Give the solvers up to `most` helpers in all, from each one's `candidates`. After each site
    it yields the solver's index and the count so far, and the caller may refit that solver.

    The search is lazy: a site is tried only while its last trial suggests that it is the best.
    """
    listed = [(body, sites) for body, own in enumerate(candidates) for sites in own]
    reaches = {body: solvers[body].reaches(own) for body, own in enumerate(candidates) if own}
    bones = np.array([len(sites) for _, sites in listed])
    sources = np.array([(body, min(site.source for site in sites)) for body, sites in listed])
    least = _LEAST_GAIN * sum(float(solvers[body].squares.sum()) for body in reaches)
    # What each gained when it was last tried, as a share of the error that it could reach.
    yields, followers, count = np.ones(len(listed)), np.zeros(len(listed), int), 0

    def stakes_of(body: int) -> Floats:
        solver = solvers[body]
        return reaches[body] @ solver.squares * (not solver.is_within(tolerance)) + 1e-300

    by_body = {body: stakes_of(body) for body in reaches}
    while listed and count < most:
        stakes = np.concatenate(list(by_body.values())) / bones
        priority = _PRIORITY[followers]
        expected = yields * stakes * priority * (bones <= most - count)
        if expected.max() <= least:
            return
        best: tuple[int, Trial] | None = None
        for k in np.argsort(-expected, kind="stable")[: _TRIALS_EACH * (1 if count else 2)]:
            to_beat = best[1].gain * priority[best[0]] if best else least
            if expected[k] <= to_beat:
                break
            body, sites = listed[k]
            trial = solvers[body].trial(sites)
            yields[k] = trial.gain / stakes[k] if trial and trial.gain > least else 0
            if trial and trial.gain * priority[k] > to_beat:
                best = k, trial
        if best:
            body, sites = listed[best[0]]
            solvers[body].add(best[1])
            solvers[body].refit()
            followers += (sources == sources[best[0]]).all(axis=1)
            yield body, (count := count + len(sites))
            solvers[body].settle()
            by_body[body] = stakes_of(body)
