// Running one list of tests on every device.
#include "support/devices.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

plait_device *device;
const plait_device_info *device_info;
bool kernels_must_be_sound;
static const char *device_name;

bool device_is(const char *backend) {
    return strcmp(device_info->backend, backend) == 0;
}

bool vulkan_is(const char *word) {
    const char *words = getenv("PLAIT_TEST_VULKAN");
    return device_is("vulkan") && words && strstr(words, word);
}

// Making a CUDA context takes about a second, so one reference of ours keeps it from test to test.
static void keep_cuda_context(void) {
    static void *context;
    void *driver = context ? NULL : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*retain)(void **, int) = driver ? (int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain") : NULL;
    if (retain) retain(&context, 0);
}

static bool is_checked(void) {
    return kernels_must_be_sound && device_is("reference");
}

static size_t print_findings(void) {
    const plait_finding_list *list = NULL;
    assert_ok(plait_findings_take(device, &list));
    size_t count = list->count;
    for (size_t i = 0; i < count; i++) print_error("%s\n", list->findings[i]->text);
    plait_finding_list_free(list);
    return count;
}

static int open_device(__attribute__((unused)) void **state) {
    assert_ok(plait_device_open(device_name, &device));
    assert_ok(plait_device_get_info(device, &device_info));
    if (device_is("cuda")) keep_cuda_context();
    if (is_checked()) assert_ok(plait_findings_enable(device, PLAIT_FINDINGS_DEFAULT));
    return 0;
}

static int close_device(__attribute__((unused)) void **state) {
    size_t findings = is_checked() ? print_findings() : 0;
    assert_ok(plait_device_close(device));
    device = NULL;
    assert_int_equal(findings, 0);
    return 0;
}

static void list_default_devices(char *names, size_t capacity) {
    size_t size = (size_t)snprintf(names, capacity, "reference,cpu");
    const plait_device_list *list = NULL;
    if (plait_device_list_create(&list) != PLAIT_OK) return;
    for (size_t i = 0; i < list->device_count; i++) {
        const plait_device_info *info = list->devices[i];
        if (strcmp(info->name, info->backend) == 0 && !strstr(names, info->name))
            size += (size_t)snprintf(names + size, capacity - size, ",%s", info->name);
    }
    for (size_t i = 0; i < list->missing_count; i++)
        print_message("absent: %s: %s\n", list->missing[i]->backend, list->missing[i]->reason);
    plait_device_list_free(list);
}

int run_on_every_device(const struct CMUnitTest *tests, size_t count, const char *filter) {
    char names[256];
    const char *listed = getenv("PLAIT_TEST_DEVICES");
    if (listed) snprintf(names, sizeof names, "%s", listed);
    if (!listed) list_default_devices(names, sizeof names);

    struct CMUnitTest *framed = calloc(count, sizeof *framed);
    if (!framed) return 1;
    for (size_t i = 0; i < count; i++)
        framed[i] =
            (struct CMUnitTest){tests[i].name, tests[i].test_func, open_device, close_device, tests[i].initial_state};
    cmocka_set_test_filter(filter);
    int failures = 0;
    const char *only = getenv("PLAIT_TEST_ONLY");
    if (only && !strstr(names, only)) print_message("%s is not among the devices, so no test runs\n", only);
    char *rest = names;
    while ((device_name = strsep(&rest, ","))) {
        if (only && strcmp(device_name, only) != 0) continue;
        print_message("device: %s\n", device_name);
        failures += _cmocka_run_group_tests(device_name, framed, count, NULL, NULL) != 0;
    }
    free(framed);
    return failures != 0;
}
