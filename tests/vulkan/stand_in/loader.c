// The stand-in's entry point: it loads the real loader, turns the validation layer on, and hands out the functions.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vulkan/stand_in/stand_in.h"

stand_in_state real;
__attribute__((visibility("default"))) vulkan_controls stand_in_controls;
static PFN_vkGetInstanceProcAddr find_real;

void violation(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("a misuse of Vulkan: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

VkResult injected_failure(void) {
    if (stand_in_controls.until_failure <= 0 || --stand_in_controls.until_failure) return VK_SUCCESS;
    return (VkResult)stand_in_controls.failure;
}

static bool is_asked(const char *word) {
    const char *words = getenv("PLAIT_TEST_VULKAN");
    return words && strstr(words, word);
}

static VkBool32 refuse_message(__attribute__((unused)) VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                               __attribute__((unused)) VkDebugUtilsMessageTypeFlagsEXT types,
                               const VkDebugUtilsMessengerCallbackDataEXT *data, __attribute__((unused)) void *user) {
    violation("%s: %s", data->pMessageIdName, data->pMessage);
}

static VkResult create_checked(PFN_vkCreateInstance create, VkInstanceCreateInfo info, VkInstance *out_instance) {
    VkDebugUtilsMessengerCreateInfoEXT listener = {VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                   .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                                      VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                   .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                                                                  VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
                                                   .pfnUserCallback = refuse_message};
    VkValidationFeatureEnableEXT synchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    // The layer's cache of the modules that passed is a file that processes would share.
    VkValidationFeatureDisableEXT cache = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT;
    VkValidationFeaturesEXT checks = {
        VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, &listener, 1, &synchronisation, 1, &cache};
    const char *extensions[8] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    for (uint32_t i = 0; i < info.enabledExtensionCount; i++) extensions[2 + i] = info.ppEnabledExtensionNames[i];
    info.pNext = &checks;
    info.enabledExtensionCount += 2;
    info.ppEnabledExtensionNames = extensions;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = (const char *[]){"VK_LAYER_KHRONOS_validation"};
    VkResult result = create(&info, NULL, out_instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        violation("the validation layer does not load. Fix: `make test` installs it; VK_LOADER_DEBUG=error says more.");
    if (result) return result;
    VkDebugUtilsMessengerEXT messenger;
    return ((PFN_vkCreateDebugUtilsMessengerEXT)find_real(*out_instance, "vkCreateDebugUtilsMessengerEXT"))(
        *out_instance, &listener, NULL, &messenger);
}

static VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *heap,
                               VkInstance *out_instance) {
    real.is_least = is_asked("least");
    real.keeps_subgroups = is_asked("subgroups");
    real.is_discrete = is_asked("discrete");
    real.is_truncating = is_asked("truncating");
    real.is_nvidias = is_asked("nvidia");
    real.has_second = is_asked("second");
    VkApplicationInfo application = *info->pApplicationInfo;
    if (real.is_least) application.apiVersion = VK_API_VERSION_1_2; // so that the layer refuses anything newer
    VkInstanceCreateInfo changed = *info;
    changed.pApplicationInfo = &application;
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)find_real(NULL, "vkCreateInstance");
    stand_in_controls.is_checked = !IS_SANITIZED && !is_asked("unchecked");
    VkResult result = stand_in_controls.is_checked ? create_checked(create, changed, out_instance)
                                                   : create(&changed, heap, out_instance);
    if (result) return result;
#define FIND(result, name, ...) TABLE.name = (__typeof__(TABLE.name))find_real(*out_instance, "vk" #name);
#define TABLE real.instance
    VULKAN_INSTANCE_CALLS(FIND)
#undef TABLE
#define TABLE real.device
    VULKAN_DEVICE_CALLS(FIND)
    return VK_SUCCESS;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction find_replacement(const char *name) {
    static const replacement own[] = {REPLACE(CreateInstance), REPLACE(GetDeviceProcAddr), {0}};
    const replacement *const lists[] = {own, adapter_replacements, memory_replacements, queue_replacements,
                                        object_replacements};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const replacement *each = lists[i]; each->name; each++)
            if (strcmp(each->name, name) == 0) return each->function;
    return NULL;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
    PFN_vkVoidFunction replaced = find_replacement(name);
    return replaced ? replaced : real.instance.GetDeviceProcAddr(device, name);
}

__attribute__((constructor)) static void load_real_loader(void) {
    setenv("VK_ADD_LAYER_PATH", LAYER_MANIFESTS, 0);
    void *loader = dlopen(MESA_PREFIX "/lib/libvulkan.so.1", RTLD_NOW);
    if (!loader) loader = dlopen("libvulkan.so.1", RTLD_NOW);
    if (!loader) violation("there is no Vulkan loader. Fix: `make test` installs one.");
    find_real = (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr");
}

__attribute__((visibility("default"))) PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkVoidFunction replaced = find_replacement(name);
    return replaced ? replaced : find_real(instance, name);
}
