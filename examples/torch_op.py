"""A PyTorch op in WGSL, with a gradient. It works in the tensors' own memory, and on cuda in PyTorch's own stream."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import plait
import torch


@lru_cache(maxsize=4)  # each holds a queue, of which a device has 8
def kernel_for(entry: str, device: torch.device, stream: int | None) -> plait.Kernel:
    return plait.open(str(device)).queue(stream).kernel(Path(__file__).with_name("snake.wgsl"), entry)


def run(entry: str, a: float, **inputs: torch.Tensor) -> torch.Tensor:
    x = inputs["x"]
    kernel = kernel_for(entry, x.device, torch.cuda.current_stream(x.device).cuda_stream if x.is_cuda else None)
    out = x.new_empty(x.shape)
    arrays = {
        name: kernel.device.from_dlpack(each.detach().contiguous()) for name, each in {**inputs, "out": out}.items()
    }
    kernel.run({"a": a, **arrays})
    return out


def forward(x: torch.Tensor, a: float) -> torch.Tensor:
    return run("forward", a, x=x)


def backward(x: torch.Tensor, a: float, upstream: torch.Tensor) -> torch.Tensor:
    return run("backward", a, x=x, upstream=upstream)


def remember(ctx: Any, inputs: tuple[torch.Tensor, float], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.a = inputs[1]


snake = torch.library.custom_op("plait_example::snake", forward, mutates_args=())
gradient = torch.library.custom_op("plait_example::snake_gradient", backward, mutates_args=())
snake.register_autograd(
    lambda ctx, upstream: (gradient(*ctx.saved_tensors, ctx.a, upstream), None), setup_context=remember
)
for op in (snake, gradient):
    op.register_fake(lambda x, *_: x.new_empty(x.shape))  # for torch.compile

if __name__ == "__main__":
    x = torch.linspace(-2, 2, 5, device="cuda" if torch.cuda.is_available() else "cpu", requires_grad=True)
    y = snake(x, 0.5)
    y.sum().backward()
    print(f"on {x.device}: snake {y.detach().cpu().numpy().round(3)}, gradient {x.grad.cpu().numpy().round(3)}")
