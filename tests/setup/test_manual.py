"""The manual's C runs as it is printed."""

import re
from pathlib import Path

from program import BUILD, ROOT, call

HERE = Path(__file__).parent
SNIPPETS = {
    f"{page.stem}_{number}.inc": snippet
    for page in (ROOT / "docs").glob("*.md")
    for number, snippet in enumerate(re.findall("```c\n(.*?)```", page.read_text(), re.DOTALL))
}
PROGRAM = SNIPPETS.pop("builder_0.inc")
del SNIPPETS["ranks_0.inc"]  # test_install.py runs it


def build(source):
    library = [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lplait"]
    call("cc", "-std=c11", "-Wall", "-Werror", "-I.", source, *library, "-o", "manual")
    return "./manual"


def test_the_builders_program_prints_what_it_says():
    Path("saxpy.c").write_text(PROGRAM)
    assert call(build("saxpy.c")).stdout == "12 24 36\n"


def test_each_snippet_does_what_its_page_says():
    included = re.findall(r'#include "(.*)"', (HERE / "manual.c").read_text())
    assert set(included) == set(SNIPPETS), "give each snippet a function in manual.c"
    for name, snippet in SNIPPETS.items():
        Path(name).write_text(snippet)
    adders = [(HERE / "manual.wgsl").read_text().replace("UNIFORM", name) for name in ("gain", "params")]
    result = call(build(HERE / "manual.c"), *adders, (ROOT / "tests/python/kernels/bytes.wgsl").read_text())
    assert "index 3 is out of range for 'values'" in result.stdout
