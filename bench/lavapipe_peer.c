// The workloads' own WGSL on wgpu-native, with Mesa's software Vulkan driver.
#include <stdio.h>
#include <string.h>

#include "cpu_peers.h"
#include "wgpu_peer.h"

static plait_device *webgpu; // it finds and loads wgpu-native, and is otherwise idle
static shader held;

static const char *open_lavapipe(unsigned threads, const char **out_reason) {
    static char description[640];
    set_count("LP_NUM_THREADS", threads);
    *out_reason = "no webgpu device is llvmpipe. Fix: run `make test`, which installs it.";
    for (unsigned ordinal = 0;; ordinal++) {
        char name[32];
        const plait_device_info *info;
        snprintf(name, sizeof name, "webgpu:%u", ordinal);
        if (plait_device_open(name, &webgpu) != PLAIT_OK) return NULL;
        require(plait_device_get_info(webgpu, &info));
        if (strstr(info->description, "llvmpipe")) {
            wgpu_peer_open(webgpu);
            snprintf(description, sizeof description, "the original WGSL on %s, with %s", info->version,
                     info->description);
            return description;
        }
        require(plait_device_close(webgpu));
    }
}

static const peer_buffers *create(const workload *work) {
    shader_create(&held, work);
    return &held.buffers;
}

static void run(__attribute__((unused)) void *context, unsigned rounds) {
    shader_run(&held, rounds);
}

static void free_shader(void) {
    shader_free(&held);
}

static void close_lavapipe(void) {
    wgpu_peer_close();
    require(plait_device_close(webgpu));
}

// wgpu-native does not zero workgroup memory, which the histogram counts on.
const cpu_peer lavapipe_peer = {"lavapipe", open_lavapipe, create, run, free_shader, close_lavapipe, "histogram"};
