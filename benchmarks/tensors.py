"""Slerp and its gradient on PyTorch's CPU tensors, against RoMa. Each has one thread."""

from functools import partial

import roma
import torch

import versors
from benchmarks.timing import race, row
from versors import quat


def both_ways(function, given, slope):
    return torch.autograd.grad(function(*given), given, slope)


def rows(sizes=(64, 10_000, 1_000_000)):
    torch.set_num_threads(1)
    versors.set_threads(1)
    for dtype in (torch.float32, torch.float64):
        for count in sizes:
            # RoMa takes unit quaternions, and one `t` for all the pairs.
            ends = [torch.tensor(quat.random(count, seed=k), dtype=dtype) for k in (1, 2)]
            given = [x.requires_grad_() for x in (*ends, torch.tensor(0.3, dtype=dtype))]
            slope = torch.randn(count, 4, dtype=dtype)
            calls = [partial(both_ways, f, given, slope) for f in (quat.slerp, roma.unitquat_slerp)]
            by_t = [call()[2] for call in calls]
            torch.testing.assert_close(*by_t, rtol=1e-3, atol=1e-3)
            ours, theirs = race(*calls)
            work = f"Slerp forward and backward, {count:,} {str(dtype).removeprefix('torch.')}"
            yield row(work, ours, "RoMa", theirs, 2, per=count)
    versors.set_threads(None)
