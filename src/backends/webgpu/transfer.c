// Uploads, downloads, copies and fills of any bytes, where WebGPU moves only whole words between different buffers.
#include <string.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"

static const unsigned char bytes_source[] = {
#include "embedded/bytes.wgsl.inc"
};

enum {
    SUBMISSIONS_AHEAD = 8, // of one transfer, so that a large one needs little staging
    HELD_BYTES = 16 << 20, // likewise, where a submission stays open until the one before it has ended
    WORKGROUP_SIZE = 256,  // as in bytes.wgsl
    MAX_WORKGROUPS = 16384,
};

// As in bytes.wgsl.
enum { JOB_TO, JOB_SOURCE, JOB_SIZE, JOB_PATTERN, JOB_COPIES, JOB_INVOCATIONS, JOB_WORDS = 8 };

// Copies from `from`, or where that is 0 fills with `pattern`.
static plait_status run_bytes_kernel(webgpu_device *device, uint64_t to, uint64_t from, uint32_t pattern,
                                     uint64_t size) {
    pipeline *kernel = &device->bytes_pipeline;
    plait_status status =
        kernel->handle ? PLAIT_OK : pipeline_create_own(device, (const char *)bytes_source, 2, JOB_WORDS, kernel);
    if (status != PLAIT_OK) return status;
    uint32_t workgroups = MIN(size / WORD / WORKGROUP_SIZE + 1, MAX_WORKGROUPS);
    uint32_t indices[] = {buffer_index(to), from ? buffer_index(from) : BUFFER_EMPTY_WRITABLE};
    uint32_t job[JOB_WORDS] = {[JOB_TO] = buffer_offset(to), [JOB_SOURCE] = buffer_offset(from),
                               [JOB_SIZE] = (uint32_t)size,  [JOB_PATTERN] = pattern,
                               [JOB_COPIES] = from != 0,     [JOB_INVOCATIONS] = workgroups * WORKGROUP_SIZE};
    return pipeline_dispatch(device, kernel, indices, job, (uint32_t[]){workgroups, 1, 1});
}

plait_status transfer_copy_bytes(webgpu_device *device, uint64_t to, uint64_t from, uint64_t size) {
    if ((to | from | size) % WORD || buffer_index(to) == buffer_index(from))
        return run_bytes_kernel(device, to, from, 0, size);
    wgpu.CommandEncoderCopyBufferToBuffer(submission_encoder(device), buffer_at(device, from), buffer_offset(from),
                                          buffer_at(device, to), buffer_offset(to), size);
    return PLAIT_OK;
}

plait_status transfer_fill_bytes(webgpu_device *device, uint64_t to, uint8_t byte, uint64_t size) {
    if ((to | size) % WORD || byte) return run_bytes_kernel(device, to, 0, byte * 0x01010101u, size);
    wgpu.CommandEncoderClearBuffer(submission_encoder(device), buffer_at(device, to), buffer_offset(to), size);
    return PLAIT_OK;
}

// Applies back-pressure between two pieces of a transfer that began in submission `first`, and has moved `done` bytes.
static plait_status throttle(webgpu_device *device, const command *work, uint64_t first, uint64_t done) {
    submission_flush_if_full(device);
    if (work->mapped) return PLAIT_OK; // which may not wait
    bool is_held_back = device->open.staged_bytes >= HELD_BYTES && done >= HELD_BYTES;
    if (is_held_back) return submission_await(device, device->flushed);
    return device->flushed >= first + SUBMISSIONS_AHEAD
               ? submission_await(device, device->flushed - SUBMISSIONS_AHEAD + 1)
               : PLAIT_OK;
}

static plait_status upload_part_of_word(webgpu_device *device, uint64_t to, const void *from, uint64_t size) {
    uint32_t word = 0;
    memcpy((char *)&word + to % WORD, from, size);
    return size ? run_bytes_kernel(device, to, 0, word, size) : PLAIT_OK;
}

plait_status transfer_upload(webgpu_device *device, const command *work) {
    const char *from = work->host;
    uint64_t to = work->to, size = work->size;
    // The bytes are read now, so a download that is on its way to them must arrive first.
    uint64_t download = work->mapped ? staging_last_readback(device, from, size) : 0;
    plait_status status = download ? submission_await(device, download) : PLAIT_OK;
    uint64_t done = MIN(-to % WORD, size), first = open_serial(device);
    if (status == PLAIT_OK) status = upload_part_of_word(device, to, from, done);
    while (status == PLAIT_OK && size - done >= WORD) {
        staging_range range;
        status = staging_take_upload(device, (size - done) / WORD * WORD, &range);
        if (status != PLAIT_OK) break;
        memcpy(range.bytes, from + done, range.size);
        wgpu.CommandEncoderCopyBufferToBuffer(submission_encoder(device), range.buffer, range.offset,
                                              buffer_at(device, to), buffer_offset(to) + done, range.size);
        done += range.size;
        if (size - done >= WORD) status = throttle(device, work, first, done);
    }
    return status == PLAIT_OK ? upload_part_of_word(device, to + done, from + done, size - done) : status;
}

void readback_copy(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
}

// Whole words are fetched, and only the wanted bytes copied out.
plait_status transfer_download(webgpu_device *device, const command *work, readback_handler *handle_bytes) {
    uint64_t from = work->from, size = work->size;
    plait_status status = PLAIT_OK;
    for (uint64_t done = 0, first = open_serial(device); status == PLAIT_OK && done < size;) {
        uint64_t skipped = (from + done) % WORD;
        staging_range range;
        status = staging_take_download(device, ir_round_up(skipped + size - done, WORD), &range);
        if (status != PLAIT_OK) break;
        uint64_t piece = MIN(range.size - skipped, size - done);
        staging_add_readback(device, range.offset + skipped, piece, handle_bytes, (char *)work->host + done);
        wgpu.CommandEncoderCopyBufferToBuffer(submission_encoder(device), buffer_at(device, from),
                                              buffer_offset(from) + done - skipped, range.buffer, range.offset,
                                              range.size);
        done += piece;
        if (done < size) status = throttle(device, work, first, done);
    }
    return status;
}
