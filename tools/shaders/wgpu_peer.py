"""wgpu, which is given a shader's own text."""

from __future__ import annotations

import ctypes
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import wgpu

from shaders.data import Contents
from shaders.library import Binding, Groups, Kernel
from shaders.peers import PeerError

OWN_LOADER = Path(__file__).parents[2] / ".deps/mesa/lib/libvulkan.so.1"
EXPERIMENTAL = {"cooperative-matrix", "ray-query"}  # features that an adapter lists and will not give
BUFFER_TYPES = {"read": "read-only-storage", "read_write": "storage", "uniform": "uniform"}


class Wgpu:
    def __init__(self) -> None:
        logging.getLogger("wgpu").setLevel(logging.CRITICAL)
        if OWN_LOADER.exists():
            ctypes.CDLL(str(OWN_LOADER))
        adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
        if adapter.info["backend_type"].startswith("OpenGL"):
            raise PeerError(
                "wgpu found only OpenGL, where it refuses f16 and subgroups. "
                "Fix: install a Vulkan driver, or name lavapipe's folder in VK_ADD_DRIVER_FILES."
            )
        self.device: Any = adapter.request_device_sync(required_features=sorted(adapter.features - EXPERIMENTAL))

    def load(self, text: bytes) -> Any:
        # wgpu has subgroups, and refuses the line that enables them. It has push constants, under a newer name.
        code = re.sub(r"(?m)^enable subgroups;", "", text.decode(errors="replace"))
        code = re.sub(r"var\s*<\s*push_constant\s*>", "var<immediate>", code)
        try:
            return self.device.create_shader_module(code=code)
        except (wgpu.GPUError, ValueError) as error:
            raise PeerError(str(error)) from error

    def run(self, module: Any, kernel: Kernel, inputs: Contents, groups: Groups) -> Contents:
        if not module:
            raise PeerError("it refuses the shader")
        try:
            return self.dispatch(module, kernel, inputs, groups)
        except wgpu.GPUError as error:
            raise PeerError(str(error)) from error

    def dispatch(self, module: Any, kernel: Kernel, inputs: Contents, groups: Groups) -> Contents:
        submit, buffers = self.prepare(module, kernel, inputs, groups)
        submit()
        return {each: self.read(buffers[each]) for each in inputs if each.access == "read_write"}

    def read(self, buffer: Any, size: int | None = None) -> bytes:
        return bytes(self.device.queue.read_buffer(buffer, size=size))

    def prepare(
        self, module: Any, kernel: Kernel, inputs: Contents, groups: Groups
    ) -> tuple[Callable[[], None], dict[Binding, Any]]:
        """Gives a function that queues the dispatch, and its buffers."""
        device, usage = self.device, "STORAGE|UNIFORM|COPY_SRC"
        buffers = {each: device.create_buffer_with_data(data=data, usage=usage) for each, data in inputs.items()}
        group_count = max(binding.group for binding in inputs) + 1
        if group_count > device.limits["max-bind-groups"]:
            raise PeerError("it has a push constant, or too high a group")
        layouts, bind_groups = [], []
        for group in range(group_count):
            own = [binding for binding in inputs if binding.group == group]
            kinds = [
                {"binding": each.number, "visibility": "COMPUTE", "buffer": {"type": BUFFER_TYPES[each.access]}}
                for each in own
            ]
            layouts.append(device.create_bind_group_layout(entries=kinds))
            entries = [{"binding": each.number, "resource": {"buffer": buffers[each]}} for each in own]
            bind_groups.append(device.create_bind_group(layout=layouts[-1], entries=entries))
        pipeline = device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            compute={"module": module, "entry_point": kernel.entry, "constants": dict(kernel.overrides)},
        )

        def submit() -> None:
            encoder = device.create_command_encoder()
            compute = encoder.begin_compute_pass()
            compute.set_pipeline(pipeline)
            for group, bind_group in enumerate(bind_groups):
                compute.set_bind_group(group, bind_group)
            compute.dispatch_workgroups(*groups)
            compute.end()
            device.queue.submit([encoder.finish()])

        return submit, buffers
