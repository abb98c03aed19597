"""Files of other formats never pass for raw bytes, and raw bytes still do."""

import gzip
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from program import plait, refused

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)
TEXTS = {
    "x.csv": "1.0,2.0,3.0\n",
    "X.CSV": "1.0,2.0,3.0\n",
    "x.txt": "1.0 2.0 3.0\n",
    "x.json": "[1.0, 2, 3 ]",
    "x.dat": "1.0\n2.0\n3.0\n",
    "x.bin": "1.0,2.0,3.00",
    "x": "[1.0, 2, 3]\n",
}


@pytest.mark.parametrize("path", TEXTS)
def test_text_is_refused_with_a_conversion_that_works(hold, path):
    Path(path).write_text(TEXTS[path])
    message = refused(f"{hold('array<f32>')} --in x={path} --out x=y.npy", f"{path} is ")
    exec(re.search(r"as with (.*?); or", message)[1], {"np": np, "json": json, "Path": Path, "path": path})
    plait(f"{hold('array<f32>')} --in x=x.npy --out x=y.npy")
    assert np.load("y.npy").tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("path", "data", "words"),
    [
        ("x.png", bytes(8), "an image, by its name"),
        ("x.npy.gz", bytes(8), "compressed data, by its name"),
        ("x.safetensors", bytes(8), "a format of its own"),
        ("x.bin", PNG, "an image, by its contents"),
        ("x.bin", b"\xff\xd8\xff\xe0\0\x10JFIF\0\1", "an image, by its contents"),
        ("x.bin", b"\xff\xd8\xff\xdb\0\x43\0\x08", "an image, by its contents"),
        ("x.bin", b"P6\n3 1\n255\n" + bytes(9), "an image, by its contents"),
        ("x.bin", b"P5\n# GIMP\n4 1\n255\n" + bytes(6), "an image, by its contents"),
        ("x.bin", b"BM\x3c" + bytes(57), "an image, by its contents"),
        ("x.bin", gzip.compress(bytes(8), mtime=0)[:8] + b"\0\3\0\0", "compressed data"),
        ("x.bin", pickle.dumps(np.zeros(3)).ljust(400), "a format of its own"),
        ("x.dat", b"x,y\n1,2\n", "text, by its contents"),
        ("x.dat", b"x,y\n1,2\n3,45", "text, by its contents"),
        ("x.dat", "\N{DEGREE SIGN}C\n1.5\n2.5\n".encode(), "text, by its contents"),
        ("x.dat", b"1.5,nan,-inf", "text, by its contents"),
        ("x.dat", b"1;2;3;45", "text, by its contents"),
        ("x.dat", "1,2,3".encode("utf-16"), "text, by its contents"),
        ("x.dat", "1,2,3".encode("utf-8-sig"), "text, by its contents"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_unless_it_is_named_raw(hold, path, data, words):
    Path(path).write_bytes(data)
    refused(f"{hold('array<f32>')} --in x={path}", words, ".raw")
    refused(f"conform x.wgsl --groups 1 --device cpu --in x={path}", words)
    Path(path).rename("x.raw")
    plait(f"{hold('array<f32>')} --in x=x.raw --out x=y.raw")
    assert Path("y.raw").read_bytes() == data


@pytest.mark.parametrize("text", ["1\n2\n3\n4\n", "count\n1\n2\n3\n"])
def test_text_from_a_pipe_is_refused(hold, text):
    refused(f"{hold('array<u32>')} --in x=-", "standard input is text", input=text)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("array<f32>", np.full(3, 0.7, "f4").tobytes()),
        ("array<u32>", b"some words.\n"),
        ("array<u32>", b"BM" + bytes(10)),
        ("array<u32>", b"P6\n" + bytes(9)),
        ("array<u8>", b"1,2\n"),
        ("array<f32>", b""),
    ],
)
@pytest.mark.parametrize("path", ["x.bin", "x.f32", "x", "in.csv/x"])
def test_raw_bytes_that_only_look_like_text_are_taken(hold, name, data, path):
    Path("in.csv").mkdir()
    Path(path).write_bytes(data)
    plait(f"{hold(name)} --in x={path} --out x=y.bin")
    assert Path("y.bin").read_bytes() == data


@pytest.mark.parametrize("path", ["y.png", "y.JPG", "y.csv", "y.txt", "y.json", "y.h5", "y.npy.gz"])
def test_raw_bytes_are_not_written_under_another_formats_name(hold, path):
    Path(path).write_text("kept")
    refused(f"{hold('array<f32>')} --in x=a.npy --out x={path}", path, ".npy", ".raw")
    assert Path(path).read_text() == "kept"


@pytest.mark.parametrize(
    ("path", "load"),
    [("y.csv", np.loadtxt), ("y.txt", np.loadtxt), ("y.json", lambda path: json.loads(Path(path).read_text()))],
)
def test_the_conversion_of_an_output_works(hold, path, load):
    message = refused(f"{hold('array<f32>')} --in x=a.npy --out x={path}")
    exec(
        re.search(r"as with (.*?); or", message)[1],
        {"np": np, "json": json, "Path": Path, "path": path, "npy_path": "a.npy"},
    )
    assert list(load(path)) == list(range(100))
