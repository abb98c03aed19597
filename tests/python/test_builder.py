"""Building kernels from Python."""

import re

import numpy as np
import plait
import pytest
from package import refused
from plait import builder
from program import ROOT


def test_a_built_kernel_loops_branches_and_shares(dev):
    b = builder.Builder("odd_sums", 4)
    x, totals = b.binding("x", "i32"), b.binding("totals", np.int32, "read_write", atomic=True)
    shared, own, i = b.workgroup("i32", count=4), b.local("i32"), b.id("local")
    with b.for_(0, x.length()) as j, b.if_(x[j] % 2 == 0):
        b.continue_()
        b.else_()
        own.store(own.load() + x[j] * (i + 1).astype("i32"))
    shared[i] = own.load()
    b.barrier()
    totals.at(i >> 1).atomic("add", -shared[3 - i])
    out = np.zeros(2, np.int32)
    dev.kernel(b).call({"x": [1, 2, 3], "totals": out}, 1)
    assert out.tolist() == [-28, -12]


def test_values_have_vectors_functions_and_subgroups(host):
    b = builder.Builder(workgroup_size=2)
    out, gain = b.binding("out", "f32", "read_write", lanes=4), b.binding("gain", "f32", "uniform")
    word, i = b.workgroup("u32", count=2, atomic=True), b.id()
    with b.loop(), b.if_(word.at(i).compare_exchange(0, 16)[1]):
        b.break_()
    votes = b.ballot(i < 2)[0] + b.shuffle(i, 1) + b.subgroup("add", i)
    picked = b.op("select", i == 0, 1.5, b.constant(0x40000000, "u32").view("f32"))
    out[i] = b.vector(b.op("sqrt", word[i].astype("f32")), votes.astype("f32"), picked, 1) * gain.load()
    b.return_()
    got = host.zeros((2, 4))
    host.kernel(b).run([got, 2], 1)
    assert got.tolist() == [[8, 10, 3, 2], [8, 10, 4, 2]]


def test_a_mistake_raises_where_it_is_made():
    b = builder.Builder()
    with refused("no constant of type u32"):
        b.id() - 0.5
    with refused("if_"):
        bool(b.id() < 1)
    with refused("f32", kind=plait.Error):
        b.id() + b.constant(1, "f32")


@pytest.mark.parametrize(
    ("prefix", "table"),
    [("OP", builder.OPS), ("ID", builder.IDS), ("ATOMIC", builder.ATOMICS), ("SUBGROUP", builder.SUBGROUP_OPS)],
)
def test_the_names_have_the_headers_numbers(prefix, table):
    declared = re.findall(rf"PLAIT_{prefix}_(\w+) = (\d+)", (ROOT / "include/plait/builder.h").read_text())
    assert table == {name.lower(): int(number) for name, number in declared}


def test_subgroup_matrices_multiply(dev):
    assert (np.float16, np.float32, 16, 16, 16) in dev.info.subgroup_matrices
    assert all(dev.empty(1, dtype).dtype == dtype for product in dev.info.subgroup_matrices for dtype in product[:2])
    left, right = builder.MatrixType("left", "f16", 16, 8), builder.MatrixType("right", np.float16, 8, 8)
    result = builder.MatrixType("result", "f32", 16, 8)
    b = builder.Builder()
    x, y, out = b.binding("x", "f16"), b.binding("y", "f16"), b.binding("out", "f32", "read_write")
    with b.if_(b.id("subgroup") == 0):
        sums = b.local_matrix(result, count=2)
        sums[1] = b.matrix(result, 1)
        with b.for_(0, 24, 8) as k:
            operands = b.load_matrix(left, x, k, 24), b.load_matrix(right, y, k, 24, column_major=True)
            sums[1] = b.multiply_matrices(*operands, sums[1])
        b.store_matrix(2 * (b.constant(1, "f32") * (b.constant(1, "f32") + sums[1]) + 2) - 5, out, 0, 8)
    rows, columns = np.split(np.random.default_rng(1).integers(-4, 5, (24, 24)).astype(np.float16), [16])
    got = np.zeros((16, 8), np.float32)
    dev.kernel(b).call({"x": rows, "y": columns, "out": got}, 1)
    assert np.array_equal(got, 2 * (rows @ columns.T + 4) - 5)
    with pytest.raises(plait.ArgumentError, match="is no subgroup matrix"):
        b.store_matrix(b.id(), out, 0, 8)


def test_a_mistake_with_a_matrix_is_told_in_pythons_words(host):
    b = builder.Builder()
    with pytest.raises(plait.ValidationError, match=r"Fix: .* store_matrix\(\)"):
        b.constant(1, "f32") / b.matrix(builder.MatrixType("result", "f32", 8, 8))
    b = builder.Builder()
    with pytest.raises(plait.ValidationError, match=r"\(store\): ") as caught:
        b.local("f32").store(b.matrix(builder.MatrixType("result", "f32", 8, 8)))
    assert "plait_build" not in str(caught.value)
    b = builder.Builder("tiny_tiles")
    b.matrix(builder.MatrixType("result", "f32", 4, 4))
    with pytest.raises(plait.UnsupportedError, match=r"^tiny_tiles: .* does not take"):
        host.kernel(b)
