// Our declarations of Vulkan against Khronos's header.
#if __has_include(<vulkan/vulkan_core.h>)
#include <vulkan/vulkan_core.h>
#endif

#include "support/test.h"

#ifdef VK_KHR_shader_fma // the newest extension that plait uses
#include "backends/vulkan/khronos.h"

#define CHECK_CONSTANT(name, value) assert_int_equal(VK_##name, value);
#define CHECK_HANDLE(name) assert_true(__builtin_types_compatible_p(Vk##name, vk_##name));
#define CHECK_CALL(result, name, ...) assert_true(__builtin_types_compatible_p(PFN_vk##name, result (*)(__VA_ARGS__)));

TEST(our_constants_handles_and_calls_are_khronoss){
    VULKAN_RESULTS(CHECK_CONSTANT) VULKAN_CONSTANTS(CHECK_CONSTANT) VULKAN_HANDLES(CHECK_HANDLE)
        VULKAN_GLOBAL_CALLS(CHECK_CALL) VULKAN_INSTANCE_CALLS(CHECK_CALL) VULKAN_DEVICE_CALLS(CHECK_CALL)}

#define DECLARE_OURS(name, members)                                                                                    \
    typedef struct {                                                                                                   \
        members                                                                                                        \
    } our_##name;
VULKAN_STRUCTS(DECLARE_OURS, VULKAN_MEMBER, VULKAN_ARRAY, VULKAN_GAP)

#define CHECK_MEMBER(type, name, ...)                                                                                  \
    assert_int_equal(offsetof(ours, name), offsetof(theirs, name));                                                    \
    assert_true(__builtin_types_compatible_p(__typeof__(((ours *)0)->name), __typeof__(((theirs *)0)->name)));
#define CHECK_GAP(from, to) assert_int_equal(offsetof(ours, unused_from_##from), from);
#define CHECK_STRUCT(name, members)                                                                                    \
    {                                                                                                                  \
        typedef our_##name ours;                                                                                       \
        typedef Vk##name theirs;                                                                                       \
        assert_int_equal(sizeof(ours), sizeof(theirs));                                                                \
        assert_int_equal(_Alignof(ours), _Alignof(theirs));                                                            \
        members                                                                                                        \
    }

    TEST(our_structs_are_khronoss){VULKAN_STRUCTS(CHECK_STRUCT, CHECK_MEMBER, CHECK_MEMBER, CHECK_GAP)}

#else

TEST(our_constants_handles_and_calls_are_khronoss) {
    print_message("Khronos's header is missing, or too old for VK_KHR_shader_fma; conda-forge has a new one\n");
    skip();
}

TEST(our_structs_are_khronoss) {
    skip();
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_constants_handles_and_calls_are_khronoss),
        cmocka_unit_test(our_structs_are_khronoss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
