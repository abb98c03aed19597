// Lists the adapters, once for the process.
#include <pthread.h>
#include <stdio.h>

#include "backends/vulkan/adapter.h"

enum { MAX_ADAPTERS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vulkan_instance instance;
static vulkan_adapter adapters[MAX_ADAPTERS];
static uint32_t adapter_count;

// A driver's threads do not come along into a forked child, so the child starts an instance of its own.
static void forget_adapters(void) {
    pthread_mutex_init(&lock, NULL);
    instance.handle = NULL;
    adapter_count = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_adapters);
}

static int preference_of(const vulkan_adapter *adapter) {
    if (*adapter->refusal) return -1;
    if (adapter->type == vk_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 3;
    return adapter->type == vk_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? 2 : adapter->info.is_gpu;
}

// Among equals the loader's order stays.
static void insert_in_order(const vulkan_adapter *adapter) {
    uint32_t at = adapter_count++;
    for (; at && preference_of(&adapters[at - 1]) < preference_of(adapter); at--) adapters[at] = adapters[at - 1];
    adapters[at] = *adapter;
}

static plait_status find_adapters(void) {
    plait_status status = instance.handle ? PLAIT_OK : vulkan_instance_create(&instance);
    if (status != PLAIT_OK) return instance.handle = NULL, status;
    vk_PhysicalDevice handles[MAX_ADAPTERS];
    uint32_t count = COUNT_OF(handles);
    if (instance.vk.EnumeratePhysicalDevices(instance.handle, &count, handles) < 0 || !count)
        return vulkan_explain_no_driver();
    for (uint32_t i = 0; i < count; i++) {
        vulkan_adapter adapter;
        status = vulkan_adapter_read(&instance, handles[i], &adapter);
        if (status == PLAIT_ERROR_HOST_MEMORY) return adapter_count = 0, status;
        if (status != PLAIT_OK) snprintf(adapter.refusal, sizeof adapter.refusal, "%s", plait_last_error());
        insert_in_order(&adapter);
    }
    return PLAIT_OK;
}

plait_status vulkan_adapters_list(const vulkan_adapter **out_adapters, uint32_t *out_count) {
    pthread_mutex_lock(&lock);
    plait_status status = adapter_count ? PLAIT_OK : find_adapters();
    *out_adapters = adapters;
    *out_count = adapter_count;
    pthread_mutex_unlock(&lock);
    return status;
}
