"""plait.ranks, from mpi4py."""

import re
import sys
import textwrap
from pathlib import Path

from program import PACKAGES, ROOT, mpirun

START = """
import numpy as np, plait, plait.ranks, pytest
from mpi4py import MPI
group = plait.ranks.Group(MPI.COMM_WORLD, "auto", timeout=100)
device, rank, size = group.device, group.rank, group.size
same = lambda array, expected: np.testing.assert_array_equal(array.numpy(), expected)
"""


def on_ranks(count, code, start=START):
    Path("script.py").write_text(start + textwrap.dedent(code))
    return mpirun(count, sys.executable, "-m", "mpi4py", "script.py", env={"PYTHONPATH": str(PACKAGES)}).stdout


def test_every_call_is_reachable_for_any_dtype_and_for_views():
    on_ranks(
        3,
        """
        assert (group.transport, group.node_rank, size) == ("mpi", MPI.COMM_WORLD.rank, 3)
        for dtype in ("float16", "float32", "float64", "int64"):
            rows = np.arange(6, dtype=dtype).reshape(3, 2)
            x = device.array(rows + rank)
            same(group.reduce_scatter(x), 3 * rows[rank] + 3)
            same(group.all_gather(x[1]), rows[1] + np.arange(3)[:, None])
            same(group.all_reduce(x[2], "max"), rows[2] + 2)
            same(group.broadcast(x, 1, out=device.empty((3, 2), dtype))[0], rows[0] + 1)
        flags = device.array(np.array([rank == 0, True]))
        same(group.broadcast(flags), [True, True])
        got = device.zeros(2, "int32")
        with group.exchange([(device.array([rank, 7]), (rank + 1) % size)], zip([got], [(rank - 1) % size])):
            pass
        same(got, [(rank - 1) % size, 7])
        if rank < 2:
            same(group.receive(got, 0), [2, 7]) if rank else group.send(got, 1)
        """,
    )


def test_wrong_calls_and_absent_ranks_raise_errors_with_a_fix():
    on_ranks(
        2,
        """
        x = device.zeros((4, 2))
        for call, words in (
            (lambda: group.all_reduce(x[:, 0]), "gaps"),
            (lambda: group.all_reduce(np.zeros(3)), "no plait array"),
            (lambda: group.all_reduce(x, out=device.zeros(7)), "float32.7."),
            (lambda: group.reduce_scatter(x), "on 2 ranks"),
            (lambda: group.all_reduce(x, "mean"), "no op"),
            (lambda: group.send(x, -1), "no rank -1"),
            (lambda: group.broadcast(x, 0.0), "no rank 0.0"),
            (lambda: group.exchange((x, 0)).__enter__(), "no pair"),
            (lambda: plait.ranks.Group(MPI.COMM_WORLD.Get_group()), "arguments are wrong"),
            (lambda: group.all_reduce(x[rank:]), "disagree"),
        ):
            with pytest.raises(plait.ArgumentError, match=words + ".*Fix: "):
                call()
        with plait.ranks.Group(MPI.COMM_WORLD, device, compare_replays=True) as careful:
            graphs = []
            for part in (x[0], x[:2]):
                with device.record() as graph:
                    careful.receive(part, 0) if rank else careful.send(part, 1)
                graph.replay()
                graphs.append(graph)
            with pytest.raises(plait.ArgumentError, match="disagree"):
                graphs[rank].replay()
        with plait.ranks.Group(MPI.COMM_WORLD, device) as other:
            other.set_timeout(0.05)
            if rank:
                with pytest.raises(plait.RankTimeoutError, match="broadcast"):
                    other.broadcast(x)
            MPI.COMM_WORLD.Barrier()
        with pytest.raises(plait.HandleError):
            other.broadcast(x)
        """,
    )


def test_reductions_agree_with_numpys_on_64_bit_integers_and_nan():
    on_ranks(
        3,
        """
        for rows in (
            np.array([[2**62, -(2**40), 1], [2**62 - 1, 3, -1], [-5, 2**33, 2**53 + 1]], "int64"),
            np.array([[2**63, 1, 0], [1, 2**64 - 1, 2**32], [2**63 - 1, 2, 3]], "uint64"),
            np.array([[np.nan, 1, 1], [2, np.nan, 2], [-np.inf, 3, np.nan]], "float32"),
        ):
            for op in ("sum", "prod", "max", "min"):
                expected = getattr(np, op)(rows, axis=0)
                same(group.all_reduce(device.array(rows[rank]), op), expected)
                same(group.reduce_scatter(device.array(rows[rank]), op), expected[rank])
        """,
    )


def test_each_fix_works_as_it_is_written():
    on_ranks(
        2,
        """
        def refuses(words, call, *arguments, **options):
            with pytest.raises(plait.Error, match="Fix: .*" + words):
                call(*arguments, **options)

        host = np.arange(6, dtype="int32").reshape(2, 3)
        refuses("Device.array", group.all_reduce, host)
        same(group.all_reduce(x := device.array(host)), 2 * host)

        refuses("assign that to", group.all_reduce, view := x[:, 0])
        view[...] = group.all_reduce(view.copy())
        same(x, host * [4, 2, 2])
        refuses("copy", group.all_gather, x.T)
        same(group.all_gather(x.T.copy())[1], x.numpy().T)

        for dtype in ("bool", "uint8", "int8", "int16", "uint16"):
            refuses('x.numpy...astype."int32"', group.all_reduce, narrow := device.array(np.ones(2, dtype)))
            same(group.all_reduce(device.array(narrow.numpy().astype("int32"))), [2, 2])

        x = device.array(host)
        refuses("6 elements of int32", group.all_reduce, x, out=device.zeros(6))
        same(group.all_reduce(x, out=device.zeros(6, "int32")), 2 * host.ravel())
        refuses("12 elements of int32", group.all_gather, x, out=x.copy())
        same(group.all_gather(x, out=device.zeros(12, "int32")), np.tile(host.ravel(), 2))
        refuses("a first axis of 2", group.reduce_scatter, x.reshape(6))
        same(group.reduce_scatter(x, out=x[0].copy()), 2 * host[rank])
        """,
    )


def test_the_manuals_program_prints_the_sum_of_the_ranks():
    code = re.search("```python\n(.*?)```", (ROOT / "docs/ranks.md").read_text(), re.DOTALL)[1]
    assert on_ranks(2, code, start="").count("[6. 6. 6. 6.]") == 2
