// Loads the Vulkan loader, makes an instance, and explains Vulkan's results.
#include "backends/vulkan/loader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "os/environment.h"
#include "os/library.h"
#include "os/library_search.h"

#define LOADER_FILE LIBRARY_FILE_OF_VERSION("vulkan", "1")
#define DRIVER_FIX                                                                                                     \
    (SYSTEM_USES_VULKAN ? "install the loader and your GPU's Vulkan driver; on Debian, `apt install libvulkan1 "       \
                          "mesa-vulkan-drivers`"                                                                       \
                        : "install the loader and MoltenVK, as with `brew install vulkan-loader molten-vk`")

enum { MAX_INSTANCE_EXTENSIONS = 64 };

#define SYMBOL(result, name, ...) {"vk" #name, offsetof(TABLE, name)},

typedef vk_function find_function(vk_Instance instance, const char *name);

static bool load_from(void *out_find, const char *path) {
    return library_load(path, &(library_symbol){"vkGetInstanceProcAddr", 0}, 1, out_find);
}

// The loader that `make` installs finds the system's drivers as well as its own lavapipe. One that the process already
// holds comes first, so that native work and ours meet in one loader.
static plait_status load_loader(find_function **out_find) {
    static const library_location locations[] = {{IN_OWN_DEPENDENCY, "mesa"},
                                                 {.kind = BY_LOADER},
                                                 {IN_PREFIX_OF_VARIABLE, "VULKAN_SDK"},
                                                 {IN_PREFIX_OF_VARIABLE, "CONDA_PREFIX"},
                                                 {IN_PREFIX, "/opt/homebrew"},
                                                 {IN_PREFIX, "/usr/local"},
                                                 {0}};
    const char *chosen = environment_get("PLAIT_VULKAN");
    if (chosen && load_from(out_find, chosen)) return PLAIT_OK;
    if (chosen)
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "PLAIT_VULKAN does not name a Vulkan loader (%s). Fix: set it to the path of " LOADER_FILE
                         ", or unset it.",
                         plait_last_error());
    library_search search = {.files = {LOADER_FILE}, .locations = locations, .accept = load_from, .context = out_find};
    if (!library_is_loaded(LOADER_FILE) && library_find(&search)) return PLAIT_OK;
    if (load_from(out_find, LOADER_FILE)) return PLAIT_OK;
    return error_set(PLAIT_ERROR_NO_DEVICE, "the Vulkan loader is not installed (%s). Fix: %s.", plait_last_error(),
                     DRIVER_FIX);
}

static void find_calls(find_function *find, vk_Instance instance, const library_symbol *symbols, size_t count,
                       void *table) {
    for (size_t i = 0; i < count; i++) {
        vk_function found = find(instance, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &found, sizeof found);
    }
}

// MoltenVK is a "portability" driver, which the loader hides from an instance that does not ask for such.
static vk_Result create(const vk_global_calls *vk, vk_Instance *out_handle) {
    static const char *const portability = "VK_KHR_portability_enumeration";
    vk_ExtensionProperties extensions[MAX_INSTANCE_EXTENSIONS];
    uint32_t count = COUNT_OF(extensions);
    if (vk->EnumerateInstanceExtensionProperties(NULL, &count, extensions) < 0) count = 0;
    bool can_ask = false;
    for (uint32_t i = 0; i < count; i++) can_ask |= strcmp(extensions[i].extensionName, portability) == 0;
    vk_ApplicationInfo application = {vk_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "plait",
                                      .apiVersion = VULKAN_VERSION(1, 3)};
    vk_InstanceCreateInfo info = {
        vk_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .flags = can_ask ? vk_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
        .pApplicationInfo = &application, .enabledExtensionCount = can_ask, .ppEnabledExtensionNames = &portability};
    return vk->CreateInstance(&info, NULL, out_handle);
}

plait_status vulkan_explain_no_driver(void) {
    return error_set(PLAIT_ERROR_NO_DEVICE,
                     "the Vulkan loader finds no driver with a device. Fix: %s; and check that VK_DRIVER_FILES and "
                     "VK_ICD_FILENAMES do not hide it.",
                     DRIVER_FIX);
}

plait_status vulkan_instance_create(vulkan_instance *out_instance) {
#define TABLE vk_global_calls
    static const library_symbol global_symbols[] = {VULKAN_GLOBAL_CALLS(SYMBOL)};
#undef TABLE
#define TABLE vk_instance_calls
    static const library_symbol instance_symbols[] = {VULKAN_INSTANCE_CALLS(SYMBOL)};
#undef TABLE
    find_function *find = NULL;
    plait_status status = load_loader(&find);
    if (status != PLAIT_OK) return status;
    INVARIANT(find);
    vk_global_calls vk = {0};
    find_calls(find, NULL, global_symbols, COUNT_OF(global_symbols), &vk);
    uint32_t version = VULKAN_VERSION(1, 0);
    if (vk.EnumerateInstanceVersion) vk.EnumerateInstanceVersion(&version);
    if (version < VULKAN_VERSION(1, 2))
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "the Vulkan loader is of version %u.%u, and plait needs 1.2. Fix: install a newer one, or "
                         "name one in PLAIT_VULKAN.",
                         VULKAN_MAJOR(version), VULKAN_MINOR(version));
    vk_Result result = create(&vk, &out_instance->handle);
    if (result == vk_ERROR_INCOMPATIBLE_DRIVER) return vulkan_explain_no_driver();
    if (result) return vulkan_error(result, "start"), PLAIT_ERROR_NO_DEVICE;
    find_calls(find, out_instance->handle, instance_symbols, COUNT_OF(instance_symbols), &out_instance->vk);
    return PLAIT_OK;
}

void vulkan_load_device_calls(const vulkan_instance *instance, vk_Device device, vk_device_calls *out_calls) {
#define TABLE vk_device_calls
    static const library_symbol symbols[] = {VULKAN_DEVICE_CALLS(SYMBOL)};
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        vk_function found = instance->vk.GetDeviceProcAddr(device, symbols[i].name);
        memcpy((char *)out_calls + symbols[i].offset, &found, sizeof found);
    }
}

static const char *result_name(vk_Result result) {
#define NAME_OF(name, value) {value, "VK_" #name},
    static const struct {
        vk_Result result;
        const char *name;
    } names[] = {VULKAN_RESULTS(NAME_OF)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].result == result) return names[i].name;
    return "an error";
}

plait_status vulkan_error(vk_Result result, const char *format, ...) {
    char request[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    switch (result) {
    case vk_ERROR_OUT_OF_HOST_MEMORY:
        return error_set(PLAIT_ERROR_HOST_MEMORY,
                         "the Vulkan driver has too little of the host's memory to %s. Fix: free some memory, or raise "
                         "the process's limit.",
                         request);
    case vk_ERROR_OUT_OF_DEVICE_MEMORY:
    case vk_ERROR_TOO_MANY_OBJECTS:
        return error_set(PLAIT_ERROR_DEVICE_MEMORY,
                         "the device has too little free memory to %s (%s). Fix: free some buffers, or work on smaller "
                         "pieces.",
                         request, result_name(result));
    case vk_ERROR_DEVICE_LOST:
        return error_set(PLAIT_ERROR_DEVICE_LOST,
                         "the device is lost: asked to %s, Vulkan gave VK_ERROR_DEVICE_LOST. Fix: close it and open it "
                         "again. A system resets a GPU whose kernel runs for some seconds, so split any such work.",
                         request);
    default:
        return error_set(PLAIT_ERROR_DEVICE,
                         "asked to %s, Vulkan gave %s (%d). Fix: check the driver with `vulkaninfo`; if it is well, "
                         "report this to plait.",
                         request, result_name(result), result);
    }
}
