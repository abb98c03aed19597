// What the files of the stand-in loader share. controls.h says what it does.
#ifndef PLAIT_TESTS_VULKAN_STAND_IN_H
#define PLAIT_TESTS_VULKAN_STAND_IN_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include "backends/vulkan/khronos.h"
#include "vulkan/stand_in/controls.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The memory types and the queue families of a device that seems to be another.
enum { TYPE_LOCAL, TYPE_COHERENT, TYPE_CACHED, TYPE_COUNT };
enum { COMPUTE_FAMILY, TRANSFER_FAMILY, COMPUTE_QUEUES = 3, TRANSFER_QUEUES = 2 };
enum { LEAST_ALLOCATION_BYTES = 1 << 30 };
enum { LEAST_ALLOCATIONS = 64, LEAST_GROUPS = 65535, LEAST_PUSHED_BYTES = 128, LARGEST_ATOM = 256 };

typedef struct stand_in_state {
    bool is_least, keeps_subgroups, is_discrete, is_truncating, is_nvidias, has_second;
    VkPhysicalDevice adapter;             // of the last device that was created
    _Atomic(VkDevice) device_with_queues; // the last whose queues were asked for
    // The real functions. Those of devices are the loader's, which serve any device.
    vk_instance_calls instance;
    vk_device_calls device;
} stand_in_state;

extern stand_in_state real;
extern vulkan_controls stand_in_controls;

typedef struct replacement {
    const char *name;
    PFN_vkVoidFunction function;
} replacement;

#define REPLACE(name)                                                                                                  \
    { "vk" #name, (PFN_vkVoidFunction)(name) }

// Each list ends in zeros.
extern const replacement adapter_replacements[], memory_replacements[], queue_replacements[], object_replacements[];

// Prints the message and aborts.
__attribute__((format(printf, 1, 2))) _Noreturn void violation(const char *format, ...);

// Around a call that NVIDIA's driver cannot take beside another such: any submission, and creating a pipeline on the
// device that has the queues. Like the discrete GPU's queues, these serve one device.
void begin_alone(const char *call);
void end_alone(void);

// The result that a call which can fail is to give in place of running, or VK_SUCCESS.
VkResult injected_failure(void);

#endif
