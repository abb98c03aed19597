"""A script that holds DLPack's rules for streams against tests/backends/fake_cuda.c."""

import ctypes

import plait


class Driver(ctypes.Structure):
    """The start of fake_driver."""

    _fields_ = (
        ("settings", ctypes.c_int * 5),
        ("pinned", ctypes.c_void_p),
        ("await_count", ctypes.c_size_t),
        ("awaiting", ctypes.c_void_p * 8),
    )


class Producer:
    def __dlpack_device__(self):
        return x.__dlpack_device__()

    def __dlpack__(self, **options):
        asked.append(options["stream"])
        return x.__dlpack__(**options)


def awaiting():
    return driver.awaiting[: driver.await_count]


driver = Driver.in_dll(ctypes.CDLL("libcuda.so.1"), "fake_cuda")
dev = plait.open("cuda")
x, asked = dev.array([7], "uint8"), []
assert x.__dlpack_device__() == (2, 0)

# A queue on the consumer's stream awaits ours, and then goes back to a stream of its own, which awaits that one.
for stream, ordered in [(None, 1), (1, 1), (0xABC0, 0xABC0), (-1, None), (2, None), (dev.stream, None)]:
    driver.await_count = 0
    capsule = x.__dlpack__(stream=stream)
    assert ordered in awaiting() if ordered else not awaiting(), (stream, awaiting())
    driver.await_count = 0
    del capsule  # the default stream may still be reading
    assert (dev.stream in awaiting()) == (ordered == 1), (stream, awaiting())

driver.pinned = x.address
for queue in (dev, dev.queue(0)):
    assert queue.from_dlpack(Producer()).address == x.address
assert asked == [dev.stream, 1]
