"""WGSL files as people save them."""

import codecs
import os
from pathlib import Path

import numpy as np
import pytest
from program import call, plait, refused

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: "// a comment\r" + text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "nested comments": lambda text: text.replace(";", "; /* a /* nested */ // comment */"),
    "no last newline": lambda text: text + "// the end",
}


@pytest.mark.parametrize("way", SAVED)
def test_it_compiles_as_the_clean_file_does(way):
    Path("saved.wgsl").write_bytes(SAVED[way](Path("scale.wgsl").read_text()).encode())
    assert plait("emit saved.wgsl --to ir").stdout == plait("emit scale.wgsl --to ir").stdout


@pytest.mark.parametrize("way", ["crlf", "byte-order mark"])
def test_an_error_reads_as_in_the_clean_file(way):
    text = Path("scale.wgsl").read_text()
    for broken in (text.replace("Params {", "Params ("), text.replace("params.gain", "missing")):
        Path("bad.wgsl").write_text(broken)
        clean = refused("check bad.wgsl", encoding="utf-8")
        Path("bad.wgsl").write_bytes(SAVED[way](broken).encode())
        assert refused("check bad.wgsl") == clean


@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_names_may_be_unicode(device):
    text = Path("scale.wgsl").read_text().replace("gain", "größe").replace("out", "結果").replace("bias", "Δ")
    Path("ядро.wgsl").write_text(text, encoding="utf-8")
    plait(f"run ядро.wgsl --device {device} --in a=a.npy --value params.größe=2 --set Δ=1 --out 結果=é.npy")
    assert np.array_equal(np.load("é.npy"), 2 * np.arange(100) + 1)


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"), (b"", "utf-16-le"), (b"", "utf-16-be")],
)
def test_utf_16_is_named(mark, encoding):
    Path("wide.wgsl").write_bytes(mark + Path("scale.wgsl").read_text().encode(encoding))
    refused("check wide.wgsl", "wide.wgsl:1:", "UTF-16", "UTF-8")


@pytest.mark.parametrize("line", ['#include "common.wgsl"', "#import bevy_pbr::utils"])
def test_a_preprocessors_line_is_named(line):
    Path("parts.wgsl").write_text(f"// first\n{line}\n{Path('scale.wgsl').read_text()}")
    assert line.split()[0] in refused("check parts.wgsl", "parts.wgsl:2:1: error:").splitlines()[0]


@pytest.fixture
def comma_locale():
    """A locale whose decimal point is a comma."""
    Path("comma.def").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
    characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    Path("ascii.map").write_text(f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{characters}END CHARMAP\n")
    call("localedef", "-c", "-i", "./comma.def", "-f", "./ascii.map", "./comma", status=1)  # it warns of the rest
    locale = {"LOCPATH": os.getcwd(), "LC_ALL": "comma"}
    assert call("/usr/bin/printf", "%.1f", "1", env=locale).stdout == "1,0"
    return locale


def test_nothing_depends_on_the_locale(comma_locale):
    for line in ("check scale.wgsl --json", "emit scale.wgsl --to cuda"):
        assert plait(line, "--set=bias=1234.5", env=comma_locale).stdout == plait(line, "--set=bias=1234.5").stdout
    line = "run scale.wgsl --device cpu --in a=a.npy --value params.gain=0.5 --set bias=0.25 --out out=out.npy"
    assert "," not in plait(line, "--repeat=2", env=comma_locale).stdout
    assert np.array_equal(np.load("out.npy"), 0.5 * np.arange(100) + 0.25)
