"""Checks the SPIR-V that the other tests left in a folder: spirv-val must pass it, and SPIRV-Cross turn it into Metal's
language, as MoltenVK would. The folder is PLAIT_TEST_GPU_SOURCES, and both tools must be on the PATH."""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

VALIDATE = ["spirv-val", "--target-env", "vulkan1.2"]
TO_METAL = ["spirv-cross", "--msl", "--msl-version", "30000"]


def fault_of(module):
    """What is wrong with it, or nothing."""
    for command in [VALIDATE, TO_METAL] if module.name.endswith(".metal.spv") else [VALIDATE]:
        result = subprocess.run([*command, module], capture_output=True, text=True, check=False)
        if result.returncode or (command is TO_METAL and "kernel void plait_main(" not in result.stdout):
            return f"{module}: {command[0]}: {result.stderr[:1000]}"
    return None


def main():
    # Until August 2025, SPIRV-Cross recursed for each if in a row. The library gives a driver's compiler such room too.
    resource.setrlimit(resource.RLIMIT_STACK, (256 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    modules = sorted(Path(os.environ["PLAIT_TEST_GPU_SOURCES"]).glob("*.spv"))
    for_metal = [module for module in modules if module.name.endswith(".metal.spv")]
    assert 0 < len(for_metal) < len(modules), "the other tests left no modules"
    with tempfile.NamedTemporaryFile(suffix=".spv") as cut:
        Path(cut.name).write_bytes(modules[0].read_bytes()[:-4])
        assert fault_of(Path(cut.name)), "a module with no end passed"
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        faults = [fault for fault in threads.map(fault_of, modules) if fault]
    print(*faults, f"{len(modules)} modules, {len(for_metal)} of them for Metal: {len(faults)} failed", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
