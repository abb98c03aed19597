// The vulkan back end's memory, streams, events and commands, as the runtime sees them.
#ifndef PLAIT_BACKENDS_VULKAN_QUEUE_H
#define PLAIT_BACKENDS_VULKAN_QUEUE_H

#include "backends/backend.h"

extern const backend_queue vulkan_queue;

#endif
