"""Output files change all together or not at all."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from program import PLAIT, plait, refused

TWICE = "run add.wgsl --entry twice --in a=a.npy --zeros out=100"
DOUBLED = (2 * np.arange(100, dtype=np.float32)).tobytes()


def folder():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def unchanged():
    """Makes old.npy, and checks afterwards that no file has come, gone or changed."""
    Path("old.npy").write_bytes(b"precious")
    before = folder()
    yield
    assert folder() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run a.npy --out out=old.npy", "a.npy"),
        (f"{TWICE} --out out=old.npy --device cuda:99", "cuda"),
        (f"{TWICE} --out out=old.npy --in b=absent.npy", "absent.npy"),
        (f"{TWICE} --out a=old.npy --out out=absent/out.npy", "cannot write absent/out.npy"),
        (f"{TWICE} --out a=old.npy --out out=.", "Is a directory"),
        (f"{TWICE} --out a=old.npy --out out=new/", "Is a directory"),
        (f"{TWICE} --out a=old.npy --out out=/dev/full", "No space"),
        (f"{TWICE} --out a=new.npy --out out=/dev/full", "No space"),
        ("run endless.wgsl --zeros x=2 --timeout 0.05 --out x=old.npy", "timed out"),
    ],
)
def test_a_failed_run_leaves_files_as_they_were(unchanged, line, words):
    refused(line, words)


def test_a_disk_that_fills_at_the_second_output_leaves_the_first_alone(unchanged):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    line = "run add.wgsl --entry twice --in a=a.npy --zeros out=5000 --out a=old.npy --out out=new.npy"
    refused(line, "cannot write new.npy", "make room", preexec_fn=limit_files)


def test_a_closed_pipe_leaves_the_other_outputs_alone(unchanged):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        refused(f"{TWICE} --out a=old.npy --out out=-", "Broken pipe", stdout=pipe)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_while_writing_leaves_nothing_behind(unchanged, number):
    line = "run add.wgsl --entry twice --in a=a.npy --zeros out=1e6 --groups 1 --out a=old.npy --out out=-"
    with subprocess.Popen(
        [PLAIT, *line.split()], stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        assert process.stdout.read(1)  # files are written before streams, and the full pipe now holds the program
        process.send_signal(number)
        assert process.wait(60) == -number


def test_two_outputs_may_not_share_a_file(unchanged):
    refused(f"{TWICE} --out a=old.npy --out out=./old.npy", "one file", status=2)


def test_an_input_may_be_replaced_by_an_output():
    before = set(folder())
    plait(f"{TWICE} --out out=a.npy")
    assert np.load("a.npy").tobytes() == DOUBLED
    assert set(folder()) == before


def test_a_replaced_file_keeps_its_mode_and_a_new_one_follows_the_umask():
    Path("old.bin").touch()
    Path("old.bin").chmod(0o604)
    plait(f"{TWICE} --out out=old.bin --out a=new.bin", umask=0o027)
    assert [Path(name).stat().st_mode & 0o777 for name in ("old.bin", "new.bin")] == [0o604, 0o640]


def test_a_link_is_written_through():
    Path("results").mkdir()
    Path("latest").symlink_to("results/1.bin")
    plait(f"{TWICE} --out out=latest")
    assert Path("latest").is_symlink()
    assert Path("results/1.bin").read_bytes() == DOUBLED


def test_a_redirected_standard_output_is_appended_to():
    Path("log").write_bytes(b"first")
    with open("log", "ab") as log:
        plait(f"{TWICE} --out out=/dev/stdout", stdout=log)
    assert Path("log").read_bytes() == b"first" + DOUBLED


def test_a_path_may_hold_anything():
    name = "a b=c,'\"$(x)%s\n.bin"
    plait(TWICE, "--out", f"out={name}")
    assert Path(name).read_bytes() == DOUBLED
