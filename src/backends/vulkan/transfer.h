// Uploads, downloads and copies. Unified memory is copied by the host itself, while no queued work can be in the way.
// Otherwise the device copies: straight from or to mapped memory, and the caller's ordinary memory through staging
// chunks.
#ifndef PLAIT_BACKENDS_VULKAN_TRANSFER_H
#define PLAIT_BACKENDS_VULKAN_TRANSFER_H

#include "backends/vulkan/stream.h"

// A COMMAND_UPLOAD or a COMMAND_DOWNLOAD, without the stream's lock. It may leave the batch open.
plait_status vulkan_transfer(vulkan_stream *stream, const command *work);

// A COMMAND_COPY or a COMMAND_FILL, with the stream's lock.
plait_status vulkan_copy_or_fill(vulkan_stream *stream, const command *work);

#endif
