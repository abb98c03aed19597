"""A kernel that a device cannot run is refused before it costs much."""

from program import python


def test_a_long_kernel_past_a_devices_limit_is_refused_within_512_mib():
    result = python("""
        import os, plait, resource
        if os.fork():  # a new program inherits its parent's peak, and a forked child does not
            os.wait()
            raise SystemExit
        structs = "".join(f"struct S{i + 1} {{ a: S{i}, b: S{i} }}" for i in range(18))
        try:
            plait.open("cpu").kernel("struct S0 { v: vec4u }" + structs + '''
                @group(0) @binding(0) var<storage, read_write> x: S18;
                @group(0) @binding(1) var<storage, read_write> i: u32;
                var<private> table: array<u32, 2000000>;
                @compute @workgroup_size(1) fn main() { var copy = x; table[i] = 1; i = table[0]; x.a = copy.b; }''')
        except plait.LimitError as error:
            print(error, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """)
    assert "max_private_bytes" in result.stdout
    assert int(result.stdout.split()[-1]) < 512 * 1024
