"""Help, and command lines that are wrong whatever the files hold."""

import json
import re
import shlex
from pathlib import Path

import pytest
from program import PLAIT, ROOT, call, plait, refused

COMMANDS = ["devices", "check", "emit", "run", "conform"]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_an_example_that_works(command):
    shown = plait(f"{command} --help").stdout
    assert shown == plait(f"help {command}").stdout == plait(f"{command} -h").stdout
    Path("examples").symlink_to(ROOT / "examples")
    program, *arguments = shlex.split(re.search(r"example:\n(.*)", shown)[1])
    assert program == "plait"
    call(PLAIT, *arguments)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_each_option_of_the_help(command):
    assert f"\n  {command} " in plait("--help").stdout
    manual = (ROOT / "docs/cli.md").read_text()
    section = re.search(f"## plait {command}\n(.*?)\n## ", manual, re.DOTALL)[1]
    assert set(re.findall(r"^  (--\w+)", plait(f"{command} --help").stdout, re.MULTILINE)) <= set(
        re.findall(r"--\w+", section)
    )


def test_the_readmes_commands_work():
    Path("examples").symlink_to(ROOT / "examples")
    lines = re.findall(r"^    build/plait (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    for line in lines:
        plait(line)
    assert Path("squares.npy").exists()


def test_the_version_is_the_headers():
    version = re.search(r'PLAIT_VERSION "(.*)"', (ROOT / "include/plait/status.h").read_text())[1]
    assert plait("--version").stdout == f"plait {version}\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "no command"),
        ("launch", "'launch' is not a command"),
        ("--json check", "'--json' is not a command"),
        ("help launch", "'launch' is not a command"),
        ("devices extra", "takes no file"),
        ("devices --to c", "no option --to"),
        ("check", "needs a WGSL file"),
        ("check one.wgsl two.wgsl", "'two.wgsl' is one too many"),
        ("check absent.wgsl -x", "no option -x"),
        ("check absent.wgsl -é", "no option -é"),
        ("check absent.wgsl --json=yes", "--json takes no value"),
        ("emit absent.wgsl", "--to takes ir, cuda, c, wgsl or spirv, and is required"),
        ("emit absent.wgsl --to ptx", "not 'ptx'"),
        ("emit absent.wgsl --to", "nothing follows it"),
        ("run absent.wgsl --fast", "no option --fast"),
        ("run absent.wgsl --in a.npy", "VAR=PATH"),
        ("run absent.wgsl --in =a.npy", "VAR=PATH"),
        ("run absent.wgsl --out out=", "VAR=PATH"),
        ("run absent.wgsl --in a=a.npy --in a=b.npy", "'a' is given twice"),
        ("run absent.wgsl --in a=a.npy --zeros a=4", "'a' is given twice"),
        ("run absent.wgsl --zeros a=-1", "not 'a=-1'"),
        ("run absent.wgsl --zeros a=1.5", "not 'a=1.5'"),
        ("run absent.wgsl --zeros a=true", "not 'a=true'"),
        ("run absent.wgsl --zeros a=18446744073709551616", "whole COUNT"),
        ("run absent.wgsl --value gain=high", "not 'gain=high'"),
        ("run absent.wgsl --value gain=1,", "not 'gain=1,'"),
        ("run absent.wgsl --set n=1,5", "not 'n=1,5'"),
        ("run absent.wgsl --groups 1,2,3,4", "X[,Y[,Z]]"),
        ("run absent.wgsl --groups 4x4", "X[,Y[,Z]]"),
        ("run absent.wgsl --groups 4294967296", "to 4294967295"),
        ("run absent.wgsl --repeat 0", "from 1"),
        ("run absent.wgsl --timeout 0", "above 0"),
        ("run absent.wgsl --timeout nan", "above 0"),
        ("run absent.wgsl --device=", "--device takes"),
        ("conform --groups 4", "with a file"),
        ("conform absent.wgsl --only law/*", "with no file"),
        ("conform absent.wgsl --out a=a.npy", "no option --out"),
        ("conform absent.wgsl --length a=4 --zeros a=4", "'a' is given twice"),
        ("conform absent.wgsl --tolerance -1", "from 0"),
        ("conform absent.wgsl --tolerance inf", "finite"),
        ("conform absent.wgsl --cases 0", "from 1"),
        ("conform --seed 1.5", "whole number"),
    ],
)
def test_wrong_usage_has_status_2_and_is_found_before_any_file_is_read(line, words):
    refused(line, words, status=2)


@pytest.mark.parametrize("env", [{}, {"POSIXLY_CORRECT": "1"}])
@pytest.mark.parametrize(
    "line",
    [
        "check scale.wgsl --set bias=-2 --json",
        "check --set=bias=-2 scale.wgsl --json",
        "check --json --set bias=-2 -- scale.wgsl",
        "check - --set bias=-2 --json",
    ],
)
def test_options_may_stand_on_either_side_of_the_file(line, env):
    described = json.loads(plait(line, env=env, input=Path("scale.wgsl").read_text()).stdout)
    assert {each["name"]: each["value"] for each in described["overrides"]}["bias"] == -2


def test_a_file_may_start_with_a_dash_after_two():
    Path("scale.wgsl").rename("--json")
    assert plait("check -- --json").stdout.startswith("entry points")


@pytest.mark.parametrize("line", ["--help", "run --help", "devices", "check scale.wgsl", "emit scale.wgsl --to c"])
def test_results_that_cannot_be_written_are_a_failure(line):
    with open("/dev/full", "w") as full:
        refused(line, "standard output", "No space", stdout=full)
