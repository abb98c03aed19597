// Stands in for the Vulkan peer where it cannot be built.
#include "vulkan_peer.h"

const vulkan_peer *vulkan_peer_open(__attribute__((unused)) plait_device *device, const char **out_reason) {
    *out_reason =
        "this program was built without glslang, or without Vulkan's headers of 1.3.255 or newer. Fix: install "
        "both, and configure the build again.";
    return NULL;
}
