// Calls wgpu-native's extensions where that is safe, and the standard's calls elsewhere.
#include "backends/webgpu/extensions.h"

bool wgpu_extensions_are_known(void) {
    return wgpu.GetVersion() == WGPU_NATIVE_VERSION;
}

// The primary back ends are Vulkan, Metal and Direct3D 12, so OpenGL's libraries are not loaded. Any flag replaces the
// default ones, which would prepare to check indirect dispatches. We make none.
wgpu_Instance wgpu_create_instance(void) {
    wgpu_InstanceExtras extras = {.chain.sType = wgpu_SType_InstanceExtras,
                                  .backends = wgpu_InstanceBackend_Primary,
                                  .flags = wgpu_InstanceFlag_DiscardHalLabels};
    return wgpu.CreateInstance(&(wgpu_InstanceDescriptor){.nextInChain = wgpu_extensions_are_known() ? &extras : NULL});
}

static void receive_adapter(__attribute__((unused)) uint32_t status, wgpu_Adapter handle,
                            __attribute__((unused)) wgpu_StringView message, void *out_handle, void *is_answered) {
    *(wgpu_Adapter *)out_handle = handle;
    *(_Atomic bool *)is_answered = true;
}

// The standard gives only the best adapter.
size_t wgpu_list_adapters(wgpu_Instance instance, wgpu_Adapter *out_adapters) {
    if (wgpu.InstanceEnumerateAdapters) return wgpu.InstanceEnumerateAdapters(instance, NULL, out_adapters);
    if (!out_adapters) return 1;
    _Atomic bool is_answered = false;
    wgpu.InstanceRequestAdapter(instance,
                                &(wgpu_RequestAdapterOptions){.powerPreference = wgpu_PowerPreference_HighPerformance},
                                (wgpu_RequestAdapterCallbackInfo){.mode = wgpu_CallbackMode_AllowSpontaneous,
                                                                  .callback = receive_adapter,
                                                                  .userdata1 = (void *)out_adapters,
                                                                  .userdata2 = (void *)&is_answered});
    while (!is_answered) wgpu.InstanceProcessEvents(instance);
    return *out_adapters != NULL;
}

// The standard's call polls every device of the instance, and wgpu-native aborts if one of them is lost.
void wgpu_poll(wgpu_Instance instance, wgpu_Device device) {
    if (wgpu.DevicePoll) wgpu.DevicePoll(device, false, NULL);
    if (!wgpu.DevicePoll) wgpu.InstanceProcessEvents(instance);
}

// The standard's timestamps are nanoseconds.
double wgpu_nanoseconds_per_tick(wgpu_Queue queue) {
    return wgpu.QueueGetTimestampPeriod ? wgpu.QueueGetTimestampPeriod(queue) : 1;
}
