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
        ("links", ctypes.c_int * 3),
        ("are_events_stuck", ctypes.c_int),
    )


class Producer:
    def __dlpack_device__(self):
        return x.__dlpack_device__()

    def __dlpack__(self, **options):
        asked.append(options["stream"])
        return x.__dlpack__(**options)


def awaiting():
    """The streams that were made to await an event since the last call."""
    streams, driver.await_count = driver.awaiting[: driver.await_count], 0
    return streams


driver = Driver.in_dll(ctypes.CDLL("libcuda.so.1"), "fake_cuda")
dev = plait.open("cuda")
x, asked = dev.array([7], "uint8"), []
assert x.__dlpack_device__() == (2, 0)

own, DEFAULT = dev.stream, 1

for stream, ordered in [(None, DEFAULT), (1, DEFAULT), (0xABC0, 0xABC0), (2, 2), (-1, DEFAULT), (own, DEFAULT)]:
    awaiting()
    capsule = x.__dlpack__(stream=stream)
    assert ordered in awaiting(), stream
    x.write([1])
    assert awaiting() == [own, DEFAULT], stream
    x.on(dev.queue(0xDEF0)).write([2])
    assert DEFAULT not in awaiting(), stream
    del capsule  # the default stream may still be reading
    assert awaiting() == [own], stream
    x.write([3])
    assert not awaiting(), stream

# Memory that another stream may still read stays out of use until all the work so far has ended.
for stream, is_held in [(None, False), (0xABC0, True), (-1, True)]:
    dev.trim()
    lent = dev.zeros(5000)
    address, driver.are_events_stuck = lent.address, 1
    lent.__dlpack__(stream=stream)
    del lent
    successor = dev.zeros(5000)
    assert (successor.address != address) == is_held, stream
    driver.are_events_stuck = 0
    assert not is_held or dev.zeros(5000).address == address, stream
    del successor

driver.pinned = x.address
for queue in (dev, dev.queue(0)):
    assert queue.from_dlpack(Producer()).address == x.address
assert asked == [dev.stream, 1]
