// Native work in order with plait's own: CUDA C kernels, and callbacks.
#include <dlfcn.h>
#include <string.h>

#include "backends/vulkan/adapter.h"
#include "backends/webgpu/library.h"
#include "graph/steps.h"

static const char scale_cu[] =
    "struct Pair { float gain, bias; };\n"
    "extern \"C\" __global__ void scale(const float *from, Pair by, float *to, unsigned n) {\n"
    "    extern __shared__ float turned[];\n"
    "    turned[n - 1 - threadIdx.x] = from[threadIdx.x] * by.gain + by.bias;\n"
    "    __syncthreads();\n"
    "    to[threadIdx.x] = turned[threadIdx.x];\n"
    "}";

static plait_status create_scale(const char *source, const char *entry, uint32_t pair_size, plait_kernel *out_kernel) {
    plait_cuda_parameter parameters[] = {{.name = "from"},
                                         {"by", PLAIT_UNIFORM, .size = pair_size},
                                         {"to", .access = PLAIT_READ_WRITE},
                                         {"n", PLAIT_UNIFORM, .size = 4}};
    plait_cuda_desc cuda = {source, parameters, 4, {LENGTH}, .shared_bytes = 64 << 10};
    return plait_kernel_create(device, &(plait_kernel_desc){.cuda = &cuda, .entry = entry}, out_kernel);
}

TEST(a_cuda_kernel_runs_in_order_recorded_or_not_and_takes_new_values) {
    plait_kernel scale;
    plait_status status = create_scale(scale_cu, "scale", 8, &scale);
    if (!device_is("cuda")) return assert_fails(status, PLAIT_ERROR_UNSUPPORTED, "cannot run CUDA C");
    assert_ok(status);
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(LENGTH, 0, 0), between = temporary(LENGTH);
    plait_binding bindings[] = {
        {.buffer = x}, INPUT(NULL, ((float[]){2, 1}), 2), {.buffer = y}, INPUT(NULL, &(uint32_t){LENGTH}, 1)};
    plait_dispatch_desc job = {scale, .bindings = bindings, .binding_count = 4, .grid = plait_groups(1, 1, 1)};
    assert_ok(plait_dispatch(device, &job));
    assert_ramp(y, LENGTH, 2 * LENGTH - 1, -2);

    plait_graph graph = begin_graph();
    STEP("add", x, x, between);
    bindings[0].buffer = between;
    assert_ok(plait_dispatch(device, &job));
    STEP("add", y, x, y);
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_set_input(device, graph, 1, "by", (float[]){1, 0}, 8));
    assert_ok(plait_graph_replay(device, graph));
    assert_ramp(y, LENGTH, 2 * LENGTH - 2, -1);
    bindings[0].buffer = x, bindings[1] = (plait_binding){.buffer = x};
    assert_fails(plait_dispatch(device, &job), PLAIT_ERROR_ARGUMENT, "passed by value");
}

TEST(a_cuda_kernel_that_does_not_match_its_descriptor_is_refused) {
    plait_kernel kernel;
    assert_fails(create_scale(scale_cu, "scale>(); //", 8, &kernel), PLAIT_ERROR_ARGUMENT, "no name in C");
    assert_fails(create_scale(scale_cu, "scale", 0, &kernel), PLAIT_ERROR_ARGUMENT,
                 "parameter 1 is a value with no size");
    assert_fails(create_scale(scale_cu, "scale", 4096, &kernel), PLAIT_ERROR_LIMIT, "past the limit");
    if (!device_is("cuda")) return;
    assert_fails(create_scale(scale_cu, "scale", 12, &kernel), PLAIT_ERROR_COMPILER, "differ in count or size");
    assert_fails(create_scale("__global__ void f(int *, double, int *, int) {}", "f", 8, &kernel),
                 PLAIT_ERROR_VALIDATION, "extern \"C\"");
}

TEST(a_faulty_tensor_map_is_an_error) {
    plait_cuda_parameter parameters[] = {{.name = "from"}, {"map", PLAIT_UNIFORM, 64, .is_tensor_map = true}};
    plait_cuda_desc cuda = {"struct map { char bytes[128]; }; extern \"C\" __global__ void f(const char *, map) {}",
                            parameters, .parameter_count = 2};
    plait_kernel_desc desc = {.cuda = &cuda, .entry = "f"};
    plait_kernel kernel;
    assert_fails(plait_kernel_create(device, &desc, &kernel), PLAIT_ERROR_ARGUMENT, "tensor map of another size");
    if (!device_is("cuda")) return;
    parameters[1].size = sizeof(plait_tensor_map);
    plait_tensor_map over_nothing = {.rank = 1, .parameter = 2};
    plait_binding bindings[] = {{.buffer = ramp(LENGTH, 0, 1)}, INPUT(NULL, &over_nothing, 1)};
    plait_status status = plait_dispatch(
        device, &(plait_dispatch_desc){
                    .source = &desc, .bindings = bindings, .binding_count = 2, .grid = plait_groups(1, 1, 1)});
    assert_int_not_equal(status == PLAIT_OK ? plait_wait(device, PLAIT_FOREVER) : status, PLAIT_OK);
    assert_ramp(bindings[0].buffer, LENGTH, 0, 1);
}

// Copies its first binding to its second, in the device's own way. `user` counts the calls.
static void copy_natively(const plait_native *native, const plait_native_memory *memory, void *user) {
    ++*(_Atomic int *)user;
    if (native->instance) {
        const vulkan_adapter *adapters;
        vk_device_calls vk;
        vulkan_adapters_list(&adapters, &(uint32_t){0});
        vulkan_load_device_calls(adapters->instance, native->context, &vk);
        vk.CmdCopyBuffer(native->encoder, memory[0].base, memory[1].base, 1,
                         &(vk_BufferCopy){memory[0].offset, memory[1].offset, memory[1].size});
        return;
    }
    if (native->encoder) {
        wgpu.CommandEncoderCopyBufferToBuffer(native->encoder, memory[0].base, memory[0].offset, memory[1].base,
                                              memory[1].offset, memory[1].size);
        return;
    }
    char *from = (char *)memory[0].base + memory[0].offset, *to = (char *)memory[1].base + memory[1].offset;
    if (native->stream) {
        int (*copy)(void *, void *, size_t, void *) =
            dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "cuMemcpyAsync");
        copy(to, from, memory[1].size, native->stream);
    } else {
        memcpy(to, from, memory[1].size);
    }
}

TEST(a_callback_adds_its_work_in_order_at_each_replay) {
    static _Atomic int calls;
    calls = 0;
    plait_buffer x = ramp(LENGTH, 0, 1), y = ramp(8, 0, 0), between = temporary(LENGTH);
    plait_callback_binding bindings[] = {{x, .range = plait_bytes(16, 32)}, {y, .written = true}};
    plait_callback_desc desc = {copy_natively, &calls, bindings, .binding_count = 2};
    STEP("add", x, x, x);
    assert_ok(plait_dispatch_callback(device, &desc));
    assert_ramp(y, 8, 8, 2);

    plait_graph graph = begin_graph();
    STEP("add", x, x, x);
    STEP("add", x, x, between);
    bindings[0].buffer = between;
    assert_ok(plait_dispatch_callback(device, &desc));
    STEP("add", y, y, y);
    assert_ok(plait_graph_end(device, graph));
    assert_int_equal(calls, 1);
    for (int i = 0; i < 2; i++) assert_ok(plait_graph_replay(device, graph));
    assert_ramp(y, 8, 128, 32);
    assert_int_equal(calls, 3);
    bindings[0] = (plait_callback_binding){y, .range = plait_bytes(16, 32)};
    assert_fails(plait_dispatch_callback(device, &desc), PLAIT_ERROR_ARGUMENT, "end past the buffer");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cuda_kernel_runs_in_order_recorded_or_not_and_takes_new_values),
        cmocka_unit_test(a_faulty_tensor_map_is_an_error),
        cmocka_unit_test(a_cuda_kernel_that_does_not_match_its_descriptor_is_refused),
        cmocka_unit_test(a_callback_adds_its_work_in_order_at_each_replay),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
