"""Living in a Python process: the collector, threads, signals, forks and the end."""

import gc
import itertools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plait
import pytest
from package import KERNELS, gate_on, refused
from program import PACKAGES, ROOT, call, python

SCALE, ENDLESS = KERNELS / "scale.wgsl", KERNELS / "endless.wgsl"
HELD = ("buffers", "kernels", "events", "tickets", "graphs")


def things_on(dev):
    x, scale = dev.array([1.0, 2.0]), dev.kernel(SCALE)
    with dev.record() as graph:
        scale.run([x, x, 2])
    graph.replay()
    return [
        (dev, dev.queue()),
        (x[1:], np.from_dlpack(x)),
        graph,
        (scale.start([x, np.zeros(2, "f4"), 1]), dev.event()),
    ]


def test_objects_may_go_in_any_order_and_leave_nothing(host):
    gc.collect()
    before = [host.stats()[name] for name in HELD]
    for order in itertools.permutations(range(4)):
        things = things_on(plait.open("reference"))
        for index in order:
            things[index] = None
            assert not things[1] or things[1][1].tolist() == [2, 4]
    assert [host.stats()[name] for name in HELD] == before


def test_a_cycle_of_them_is_collected(host):
    gc.collect()
    before = host.stats()["buffers"]
    things = things_on(plait.open("reference"))
    things[2].others = things
    del things
    gc.collect()
    assert host.stats()["buffers"] == before


def test_what_a_closed_device_held_is_refused_and_its_shared_memory_stays():
    python(f"""
        import numpy as np, pathlib, plait
        with plait.open("reference") as dev:
            x, queue, kernel = dev.array([7] * 100_000), dev.queue(), dev.kernel(pathlib.Path("{SCALE}"))
            shared = np.from_dlpack(x)
        for use in (x.numpy, lambda: x + 1, queue.wait, lambda: kernel.run([]), lambda: dev.zeros(1)):
            try:
                use()
            except plait.Error:
                continue
            raise SystemExit("it worked")
        dev.close()
        del x, dev, queue, kernel
        assert shared.sum() == 700_000
    """)


@pytest.mark.parametrize("further", [False, True])
def test_leaving_a_devices_block_waits_and_raises_a_failure_of_any_of_its_queues(host, further):
    def leave_with_a_grid_past_u32():
        with plait.open("reference") as dev:
            queue = dev.queue() if further else dev
            x = dev.zeros(4)
            dev.kernel(SCALE).run([x, x, 2], dev.array([2**32 - 1, 1, 1], "u32"), queue=queue)

    with refused("past u32", kind=plait.LimitError):
        leave_with_a_grid_past_u32()
    host.wait()


def gather_past_the_end(queue):
    return plait.ops.gather(queue.array([1.0, 2.0]), 0, queue.array([2]))


def test_leaving_a_devices_block_raises_the_failure_of_a_queue_that_is_gone(dev):
    with refused("index 2", kind=plait.IndexingError), plait.open(dev.name) as own:
        gather_past_the_end(own.queue())


@pytest.mark.parametrize("further", [False, True])
def test_closing_with_a_queued_read_leaves_its_failure_to_the_next_wait(dev, further):
    closed = dev.queue() if further else plait.open(dev.name)
    gather_past_the_end(closed).read_into(np.ones(1, "f4"), wait=False)
    closed.close()
    with refused("index 2", kind=plait.IndexingError):
        dev.wait()
    dev.wait()


def test_a_block_that_raised_or_closed_its_device_is_left_without_a_wait():
    python(f"""
        import contextlib, pathlib, plait
        with contextlib.suppress(KeyError), plait.open("reference") as dev:
            dev.kernel(pathlib.Path("{ENDLESS}")).run([dev.zeros(1, "u32")], 1)
            raise KeyError
        with plait.open("reference") as dev:
            dev.kernel(pathlib.Path("{ENDLESS}")).run([dev.zeros(1, "u32")], 1)
            dev.close()
    """)


def test_closing_frees_a_queues_slot(host):
    queues = [host.queue() for _ in range(7)]
    with refused("8 queues", kind=plait.LimitError):
        host.queue()
    queues[0].close()
    host.queue().wait()


def test_trim_empties_the_pool(dev):
    dev.zeros(1000).numpy()
    assert dev.stats()["buffer_pool"]["bytes"] > 0
    dev.trim()
    assert dev.stats()["buffer_pool"]["bytes"] == 0


def test_the_statistics_are_all_of_the_headers(host):
    header = re.sub("//.*", "", (ROOT / "include/plait/stats.h").read_text())
    cache, device = (re.findall(r"(\w+)[,;]", body) for body in re.findall(r"{(.*?)}", header, re.DOTALL)[:2])
    assert set(host.stats()) == set(device)
    assert set(host.stats()["kernel_cache"]) == set(cache) - {"reserved"}


def test_devices_tell_their_limits(dev):
    assert dev.name in [info.name for info in plait.devices()]
    assert dev.info.backend not in plait.missing_backends()
    assert dev.limits.max_workgroup_invocations >= 256
    assert ("cancel" in dev.info.features) == (dev.name in ("cpu", "reference"))
    with refused("abacus"):
        plait.open("abacus")


def test_auto_warns_where_it_falls_to_the_interpreter_unasked(tmp_path):
    script = "import plait; print(plait.open().name)"
    bare = {"PLAIT_CC": "/no/such/cc", "PLAIT_NVRTC": "/no/such/nvrtc", "PLAIT_WGPU": "/no/such/wgpu"}
    bare["PLAIT_VULKAN"] = "/no/such/loader"
    bare["PLAIT_CACHE_DIR"] = str(tmp_path / "empty")  # a warm cache would serve cpu with no compiler
    fallen = python(script, env={**bare, "PLAIT_DEVICE": ""})
    assert fallen.stdout == "reference\n"
    assert all(words in fallen.stderr for words in ("RuntimeWarning", "interpreter", "/no/such/cc", "Fix:"))
    assert not python(script, env={**bare, "PLAIT_DEVICE": "reference"}).stderr


def test_a_wait_times_out_and_lets_other_threads_run(host):
    gate, flag = gate_on(host)
    endless = host.kernel(ENDLESS)
    endless.run([gate], 1)
    with refused("still running", kind=TimeoutError):
        host.wait(0.01)
    threading.Timer(0.02, setattr, [flag, "value", 1]).start()
    host.wait()
    endless.run([host.zeros(1, "u32")], 1)
    host.cancel()
    with refused(kind=plait.CancelledError):
        host.wait()


def test_each_wait_answers_ctrl_c_and_python_then_ends():
    result = python(f"""
        import numpy as np, pathlib, plait, signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        dev = plait.open("reference")
        x, endless = dev.zeros(1, "u32", memory="pinned"), dev.kernel(pathlib.Path("{ENDLESS}"))
        ticket = endless.start([np.zeros(2, "u4")], 1)
        def filling(call):
            return lambda: [call() for _ in range(10_000)]
        event, out, far = dev.event(), np.zeros(1, "u4"), plait.open("cpu").zeros(1, "u32")
        adding = [lambda: endless.run([x], 1), lambda: x + 1, lambda: x.write([0]), dev.event]
        adding += [lambda: dev.follow(event), lambda: x.read_into(out, wait=False)]
        full = [filling(call) for call in adding]
        waits = [dev.wait, x.numpy, ticket.wait, event.wait, x.map().__enter__, x.__dlpack__, lambda: far.write(x)]
        waits += [lambda: x.read_into(out), dev.check_for, dev.findings, lambda: event.seconds_since(event)]
        for wait in (*waits, lambda: dev.batch([(endless, [out], 1)]), *full):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.1 if wait in full else 0.02)
                wait()
            except KeyboardInterrupt:
                print("answered")
    """)
    assert result.stdout.split() == ["answered"] * 18


@pytest.mark.parametrize("jobs", [1, 3000])  # the second is more than a queue holds
def test_a_batch_answers_ctrl_c_though_its_own_job_never_ends(jobs):
    python(f"""
        import numpy as np, pathlib, plait, signal
        dev = plait.open("reference")
        endless, launches = dev.kernel(pathlib.Path("{ENDLESS}")), dev.stats()["launches"]
        def interrupt(*_):
            if dev.stats()["launches"] > launches:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        try:
            dev.batch([(endless, [np.zeros(1, "u4")], 1)] * {jobs})
        except KeyboardInterrupt:
            dev.close()
        else:
            raise SystemExit("it ended")
    """)


def test_ctrl_c_in_a_listener_of_printf_is_raised_and_the_other_messages_arrive():
    result = python(f"""
        import pathlib, plait, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        dev = plait.open("reference")
        def listener(message):
            print(message.text, end="")
            signal.raise_signal(signal.SIGINT)
        dev.listen(listener)
        greet = dev.kernel(pathlib.Path("{KERNELS}/faults.wgsl"), "greet")
        try:
            greet.run([dev.array([5, 6], "u32")], 1)
            dev.wait()
        except KeyboardInterrupt:
            print("answered")
    """)
    assert (result.stdout, result.stderr) == ("x is 5\nx is 6\nanswered\n", "")


def test_a_wait_leaves_out_what_another_thread_queues_meanwhile(host):
    endless, (first, first_flag), (second, second_flag) = host.kernel(ENDLESS), gate_on(host), gate_on(host)
    endless.run([first], 1)
    waits = host.stats()["waits"]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(host.wait)
        while host.stats()["waits"] == waits:
            time.sleep(0.001)
        endless.run([second], 1)
        time.sleep(0.15)  # so that the wait has looked for signals
        first_flag.value = 1
        try:
            waiting.result(60)
        finally:
            second_flag.value = 1
    host.wait()


@pytest.mark.long
def test_python_ends_though_a_read_is_queued_behind_an_endless_kernel():
    python(f"""
        import numpy as np, pathlib, plait
        x = plait.open("reference").zeros(1, "u32")
        x.device.kernel(pathlib.Path("{ENDLESS}")).run([x], 1)
        x.read_into(np.zeros(1, "u4"), wait=False)
    """)


def test_eight_threads_lose_no_increment(dev):
    total = dev.zeros(1, "i32")

    def count(_):
        for _ in range(100):
            plait.ops.add(total, dev.array([1]), out=total)
        return total.item()

    with ThreadPoolExecutor(8) as pool:
        assert min(pool.map(count, range(8))) >= 100
    assert total.item() == 800


def test_a_forked_child_is_told_and_can_open_its_own_device():
    python("""
        import os, plait, sys
        x = plait.open("reference").array([1, 2])
        assert (x + x).tolist() == [2, 4]
        if os.fork() == 0:
            try:
                x.numpy()
            except plait.DeviceLostError:
                sys.exit((plait.open("reference").array([3]) * 2).item())
            sys.exit(0)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 6
        assert (x * x).tolist() == [1, 4]
    """)


def test_queuing_work_needs_no_numpy():
    python(f"""
        import pathlib, plait, sys
        dev = plait.open("reference")
        x = dev.zeros((2, 4), "f32")
        dev.kernel(pathlib.Path("{SCALE}")).run({{"x": x[0], "y": x[1] + 1, "params": {{"gain": 2}}}})
        dev.wait()
        assert "numpy" not in sys.modules
    """)


def test_each_status_has_a_class():
    statuses = re.findall(r"PLAIT_ERROR_\w+ = (\d+)", (ROOT / "include/plait/status.h").read_text())
    assert sorted(plait._errors.BY_STATUS) == [int(status) for status in statuses]


def test_the_extension_reaches_all_of_the_c_api():
    # Python does these itself. A ticket stands for plait_run(), since its wait can answer Ctrl-C.
    own = "run status_name tensor_create tensor_wrap tensor_slice tensor_transpose tensor_permute"
    own += " fill embedding gather scatter"  # as a copy of a number, and as plait_index()
    own += " wait_for_room event_wait ticket_wait"  # by their forms that take a plait_gives_up
    own += " source_emit"  # by its form that gives bytes
    for_native_code = " fail"
    headers = "".join(header.read_text() for header in (ROOT / "include/plait").glob("*.h"))
    declared = set(re.findall(r"^PLAIT_API [^(]*?plait_(\w+)\(", headers, re.MULTILINE))
    called = set(re.findall(r"plait_(\w+)", call("nm", "-Du", *(PACKAGES / "plait").glob("*.so")).stdout))
    assert declared - called == set((own + for_native_code).split())


def test_the_stubs_name_the_extensions_functions_and_only_constants_that_it_has():
    stubs = (ROOT / "python/plait/_core.pyi").read_text()
    declared = {name for name in re.findall(r"^(?:def |class )?(\w+)[(:]", stubs, re.MULTILINE) if name[0] != "_"}
    present = {name for name in dir(plait._core) if name[0] != "_"}
    assert {name for name in present if not name.isupper()} <= declared <= present


def test_the_extension_has_every_constant_of_the_headers():
    headers = "".join(path.read_text() for path in (ROOT / "include/plait").glob("*.h") if path.stem != "collective")
    found = re.findall(r"^(?: {4}X\(| {4}|#define )PLAIT_(\w+)(?: =|,|) (\d\w*)(?: << (\d+))?", headers, re.MULTILINE)
    expected = {name: int(value, 0) << int(shift or 0) for name, value, shift in found}
    assert {"F32", "RELU", "FEATURE_CUDA", "MAX_RANK"} <= set(expected)
    assert {name: getattr(plait._core, name) for name in expected} == expected
    assert plait._core.FOREVER == 2**64 - 1


@pytest.mark.parametrize("name", ["Device", "Array"])
def test_objects_come_only_from_a_device(name):
    with pytest.raises(TypeError):
        getattr(plait, name)()
