// Uploads, downloads, copies and fills of any bytes, where WebGPU moves only whole words between different buffers.
#include <string.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"

static const unsigned char bytes_source[] = {
#include "embedded/bytes.wgsl.inc"
};

enum {
    BATCHES_AHEAD = 8,     // of one transfer, so that a large one needs little staging
    HELD_BYTES = 16 << 20, // likewise, where a batch waits for the one before it
    BLOCK_SIZE = 256,      // as in bytes.wgsl
    MAX_BLOCKS = 16384,
};

// As in bytes.wgsl.
enum { JOB_TO, JOB_SOURCE, JOB_SIZE, JOB_PATTERN, JOB_COPIES, JOB_INVOCATIONS, JOB_WORDS = 8 };

// Copies from `from`, or where that is 0 fills with `pattern`.
static plait_status run_bytes_kernel(webgpu_device *device, uint64_t to, uint64_t from, uint32_t pattern,
                                     uint64_t size) {
    pipeline *kernel = &device->bytes_pipeline;
    plait_status status = kernel->handle ? PLAIT_OK : pipeline_create_own(device, bytes_source, 2, JOB_WORDS, kernel);
    if (status != PLAIT_OK) return status;
    uint32_t blocks = MIN(size / WORD / BLOCK_SIZE + 1, MAX_BLOCKS);
    uint32_t numbers[] = {buffer_number(to), from ? buffer_number(from) : BUFFER_NOTHING_WRITTEN};
    uint32_t job[JOB_WORDS] = {
        [JOB_TO] = buffer_offset(to), [JOB_SOURCE] = buffer_offset(from), [JOB_SIZE] = (uint32_t)size,
        [JOB_PATTERN] = pattern,      [JOB_COPIES] = from != 0,           [JOB_INVOCATIONS] = blocks * BLOCK_SIZE};
    return pipeline_dispatch(device, kernel, numbers, job, (uint32_t[]){blocks, 1, 1});
}

plait_status transfer_copy_bytes(webgpu_device *device, uint64_t to, uint64_t from, uint64_t size) {
    if ((to | from | size) % WORD || buffer_number(to) == buffer_number(from))
        return run_bytes_kernel(device, to, from, 0, size);
    wgpu.CommandEncoderCopyBufferToBuffer(batch_encoder(device), buffer_at(device, from), buffer_offset(from),
                                          buffer_at(device, to), buffer_offset(to), size);
    return PLAIT_OK;
}

plait_status transfer_fill_bytes(webgpu_device *device, uint64_t to, uint8_t byte, uint64_t size) {
    if ((to | size) % WORD || byte) return run_bytes_kernel(device, to, 0, byte * 0x01010101u, size);
    wgpu.CommandEncoderClearBuffer(batch_encoder(device), buffer_at(device, to), buffer_offset(to), size);
    return PLAIT_OK;
}

// Between two pieces of a transfer that began in batch `first`, and has moved `done` bytes.
static plait_status keep_pace(webgpu_device *device, const command *work, uint64_t first, uint64_t done) {
    batch_send_if_full(device);
    if (work->mapped) return PLAIT_OK; // which may not wait
    bool is_held_back = device->open.staged_bytes >= HELD_BYTES && done >= HELD_BYTES;
    if (is_held_back) return batch_await(device, device->sent);
    return device->sent >= first + BATCHES_AHEAD ? batch_await(device, device->sent - BATCHES_AHEAD + 1) : PLAIT_OK;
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
    uint64_t download = work->mapped ? staging_last_delivery(device, from, size) : 0;
    plait_status status = download ? batch_await(device, download) : PLAIT_OK;
    uint64_t done = MIN(-to % WORD, size), first = open_serial(device);
    if (status == PLAIT_OK) status = upload_part_of_word(device, to, from, done);
    while (status == PLAIT_OK && size - done >= WORD) {
        staged room;
        status = staging_take_upload(device, (size - done) / WORD * WORD, &room);
        if (status != PLAIT_OK) break;
        memcpy(room.bytes, from + done, room.size);
        wgpu.CommandEncoderCopyBufferToBuffer(batch_encoder(device), room.buffer, room.offset, buffer_at(device, to),
                                              buffer_offset(to) + done, room.size);
        done += room.size;
        if (size - done >= WORD) status = keep_pace(device, work, first, done);
    }
    return status == PLAIT_OK ? upload_part_of_word(device, to + done, from + done, size - done) : status;
}

void deliver_copy(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
}

// Whole words are fetched, and only the wanted bytes delivered.
plait_status transfer_download(webgpu_device *device, const command *work, deliverer *deliver) {
    uint64_t from = work->from, size = work->size;
    plait_status status = PLAIT_OK;
    for (uint64_t done = 0, first = open_serial(device); status == PLAIT_OK && done < size;) {
        uint64_t skipped = (from + done) % WORD;
        staged room;
        status = staging_take_download(device, ir_round_up(skipped + size - done, WORD), &room);
        if (status != PLAIT_OK) break;
        uint64_t piece = MIN(room.size - skipped, size - done);
        staging_deliver(device, room.offset + skipped, piece, deliver, (char *)work->host + done);
        wgpu.CommandEncoderCopyBufferToBuffer(batch_encoder(device), buffer_at(device, from),
                                              buffer_offset(from) + done - skipped, room.buffer, room.offset,
                                              room.size);
        done += piece;
        if (done < size) status = keep_pace(device, work, first, done);
    }
    return status;
}
