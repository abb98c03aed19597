import numpy as np
import plait

dev = plait.open("auto")
square = dev.kernel("""
    @group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= x[id.x]; }
""")
x = dev.array(np.array([1, 2, 3, 4], np.float32))
square.run({"x": x})
print(x.numpy())  # [ 1.  4.  9. 16.]
