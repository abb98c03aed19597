// Listing the devices that are here, and the reasons why others are not.
#include "base/arguments.h"
#include "runtime/registry/lifetime.h"

typedef struct owned_list {
    plait_device_list list;
    struct arena arena; // holds this struct too
} owned_list;

typedef struct listing {
    struct arena arena;
    LIST(const plait_device_info *) devices, software_gpus;
    LIST(const plait_missing_backend *) missing;
    owned_list *result;
} listing;

static void list_missing(listing *found, const char *name, plait_status status) {
    if (status == PLAIT_ERROR_HOST_MEMORY) abandon(status);
    plait_missing_backend *missing = ARENA_NEW(&found->arena, plait_missing_backend, 1);
    *missing = (plait_missing_backend){name, arena_copy_string(&found->arena, plait_last_error())};
    LIST_PUSH(&found->arena, &found->missing, missing);
}

static void list_backend(listing *found, const backend *back_end) {
    uint32_t count = 0;
    plait_status status = back_end->count(&count);
    if (status != PLAIT_OK) return list_missing(found, back_end->name, status);
    for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
        plait_device_info *info = ARENA_NEW(&found->arena, plait_device_info, 1);
        status = device_describe(back_end, ordinal, info);
        if (status != PLAIT_OK) {
            list_missing(found, info->name, status);
        } else {
            LIST_PUSH(&found->arena, back_end->queue && !info->is_gpu ? &found->software_gpus : &found->devices, info);
        }
    }
}

static void list_backends(void *context) {
    listing *found = context;
    for (const backend *const *back_end = backends; *back_end; back_end++) list_backend(found, *back_end);
    // A GPU in software goes last, since it is never chosen unless it is named.
    for (size_t i = 0; i < found->software_gpus.count; i++)
        LIST_PUSH(&found->arena, &found->devices, found->software_gpus.items[i]);
    found->result = ARENA_NEW(&found->arena, owned_list, 1);
    *found->result = (owned_list){
        {found->devices.items, found->devices.count, found->missing.items, found->missing.count}, found->arena};
}

plait_status plait_device_list_create(const plait_device_list **out_list) {
    REQUIRE(out_list);
    listing found = {0};
    plait_status status = attempt(list_backends, &found);
    if (status != PLAIT_OK) arena_release(&found.arena);
    *out_list = status == PLAIT_OK ? &found.result->list : NULL;
    return status;
}

void plait_device_list_free(const plait_device_list *list) {
    if (!list) return;
    struct arena arena = ((const owned_list *)list)->arena;
    arena_release(&arena);
}
