// Finds and loads wgpu-native, and the Vulkan loader that it needs where it does not run on Metal.
#include "backends/webgpu/library.h"

#include <stdio.h>

#include "os/environment.h"
#include "os/library.h"
#include "os/library_search.h"

#define VULKAN_LOADER LIBRARY_FILE_OF_VERSION("vulkan", "1")
#define INSTALL "`pip install 'wgpu>=0.32'`"
#define INSTALL_FIX INSTALL " in the active virtual environment, or set PLAIT_WGPU to the library's path"

enum { REJECTION_CAPACITY = ERROR_CAPACITY / 4 };

wgpu_calls wgpu;

const char *wgpu_version_text(uint32_t version, char out_text[WGPU_VERSION_CAPACITY]) {
    snprintf(out_text, WGPU_VERSION_CAPACITY, "%u.%u.%u.%u", version >> 24, version >> 16 & 255, version >> 8 & 255,
             version & 255);
    return out_text;
}

// The version is asked for first, because an older release has the same names for other layouts.
static bool load_if_it_suits(const char *path) {
#define SYMBOL(result, name, ...) {"wgpu" #name, offsetof(wgpu_calls, name)},
    static const library_symbol standard[] = {WGPU_CALLS(SYMBOL, WGPU_OURS)};
    static const library_symbol extensions[] = {WGPU_EXTENSION_CALLS(SYMBOL, WGPU_OURS)};
    wgpu = (wgpu_calls){0};
    void *library = library_load(path, extensions, 1, &wgpu);
    if (!library) return false;
    uint32_t version = wgpu.GetVersion();
    if (version < WGPU_NATIVE_VERSION)
        error_set(PLAIT_ERROR_NO_DEVICE, "'%s' is version %s", path,
                  wgpu_version_text(version, (char[WGPU_VERSION_CAPACITY]){0}));
    bool suits = version >= WGPU_NATIVE_VERSION && library_load(path, standard, COUNT_OF(standard), &wgpu);
    if (suits) library_load_optional(library, extensions, COUNT_OF(extensions), &wgpu);
    library_close(library);
    return suits;
}

// The context keeps the reason why the first library that was tried did not do.
static bool try_library(void *context, const char *path) {
    char *rejection = context;
    if (load_if_it_suits(path)) return true;
    if (!*rejection) snprintf(rejection, REJECTION_CAPACITY, "%s", plait_last_error());
    return false;
}

// The first file name is that of pip's wheel, and the second that of conda-forge's package.
static bool search_and_load(void *rejection) {
    static const library_location locations[] = {{.kind = IN_NEIGHBOUR_WHEELS},
                                                 {IN_PREFIX_OF_VARIABLE, "VIRTUAL_ENV"},
                                                 {IN_PREFIX_OF_VARIABLE, "CONDA_PREFIX"},
                                                 {IN_OWN_DEPENDENCY, "venv"},
                                                 {.kind = BY_LOADER},
                                                 {0}};
    return library_find(&(library_search){.files = {LIBRARY_FILE("wgpu_native-release"), LIBRARY_FILE("wgpu_native")},
                                          .wheel_folders = {"wgpu/resources"},
                                          .locations = locations,
                                          .accept = try_library,
                                          .context = rejection});
}

static bool keep_loaded(__attribute__((unused)) void *context, const char *path) {
    return library_open(path);
}

// wgpu-native asks for the loader by its bare name, and so gets the one that is loaded. The one that `make` installs
// finds the system's drivers as well as its own lavapipe.
static void load_own_vulkan_loader(void) {
    static const library_location locations[] = {{IN_OWN_DEPENDENCY, "mesa"}, {0}};
    if (!library_is_loaded(VULKAN_LOADER))
        library_find(&(library_search){.files = {VULKAN_LOADER}, .locations = locations, .accept = keep_loaded});
}

plait_status wgpu_load(void) {
    static bool loaded;
    if (loaded) return PLAIT_OK;
    char rejection[REJECTION_CAPACITY] = "";
    const char *chosen = environment_get("PLAIT_WGPU");
    loaded = chosen ? try_library(rejection, chosen) : search_and_load(rejection);
    if (loaded) {
        if (SYSTEM_USES_VULKAN) load_own_vulkan_loader();
        return PLAIT_OK;
    }
    if (!*rejection) return error_set(PLAIT_ERROR_NO_DEVICE, "wgpu-native is not installed. Fix: " INSTALL_FIX ".");
    return error_set(PLAIT_ERROR_NO_DEVICE,
                     "plait needs wgpu-native %s or later, with the stable webgpu.h, and %s does not do: %s. Fix: %s.",
                     wgpu_version_text(WGPU_NATIVE_VERSION, (char[WGPU_VERSION_CAPACITY]){0}),
                     chosen ? "PLAIT_WGPU's" : "the one here", rejection,
                     chosen ? "set PLAIT_WGPU to the path of such a library, or unset it and " INSTALL : INSTALL_FIX);
}

plait_status wgpu_explain_no_adapter(void) {
    if (!SYSTEM_USES_VULKAN)
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "wgpu-native finds no GPU, as happens in some virtual machines and sandboxes. Fix: run plait "
                         "outside those, or use device 'cpu'.");
    void *loader = library_load(VULKAN_LOADER, NULL, 0, NULL);
    if (!loader)
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "the Vulkan loader is not installed (%s). Fix: install it and your GPU's Vulkan driver; on "
                         "Debian, `apt install libvulkan1 mesa-vulkan-drivers`.",
                         plait_last_error());
    library_close(loader);
    return error_set(PLAIT_ERROR_NO_DEVICE,
                     "the Vulkan loader finds no driver that wgpu-native can use. Fix: install your GPU's Vulkan "
                     "driver, or Mesa's lavapipe to run in software (on Debian, `apt install mesa-vulkan-drivers`), "
                     "and check that VK_DRIVER_FILES and VK_ICD_FILENAMES do not hide it.");
}
