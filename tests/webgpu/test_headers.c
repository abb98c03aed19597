// Our declarations of wgpu-native, held against its own headers.
#include "backends/webgpu/native.h"
#include "webgpu/on_webgpu.h"

#if __has_include(<wgpu.h>)
#include <wgpu.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define THEIRS(name) WGPU##name
#define SIZE_OF(type, field) sizeof(((type *)NULL)->field)

TEST(our_constants_are_wgpus) {
#define CHECK_CONSTANT(name, value) assert_int_equal(wgpu_##name, WGPU##name);
    WGPU_CONSTANTS(CHECK_CONSTANT)
    WGPU_EXTENSION_CONSTANTS(CHECK_CONSTANT)
}

TEST(our_structs_are_laid_out_as_wgpus) {
#define CHECK_FIELD(type, field)                                                                                       \
    assert_int_equal(offsetof(ours, field), offsetof(theirs, field));                                                  \
    assert_int_equal(SIZE_OF(ours, field), SIZE_OF(theirs, field));
#define CHECK_STRUCT(name, fields)                                                                                     \
    {                                                                                                                  \
        typedef wgpu_##name ours;                                                                                      \
        typedef WGPU##name theirs;                                                                                     \
        assert_int_equal(sizeof(ours), sizeof(theirs));                                                                \
        fields                                                                                                         \
    }
    WGPU_STRUCTS(CHECK_STRUCT, CHECK_FIELD, WGPU_OURS)
    WGPU_EXTENSION_STRUCTS(CHECK_STRUCT, CHECK_FIELD, WGPU_OURS)
}

// With their names for the structs, and their enums, which are compatible with uint32_t.
TEST(our_calls_and_callbacks_have_wgpus_types) {
#define CHECK_CALL(result, name, ...)                                                                                  \
    assert_true(__builtin_types_compatible_p(__typeof__(&wgpu##name), result (*)(__VA_ARGS__)));
#define CHECK_CALLBACK(result, name, ...)                                                                              \
    assert_true(__builtin_types_compatible_p(WGPU##name, result (*)(__VA_ARGS__)));
    WGPU_CALLS(CHECK_CALL, THEIRS)
    WGPU_EXTENSION_CALLS(CHECK_CALL, THEIRS)
    WGPU_CALLBACKS(CHECK_CALLBACK, THEIRS)
}
// NOLINTEND(bugprone-macro-parentheses)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_constants_are_wgpus),
        cmocka_unit_test(our_structs_are_laid_out_as_wgpus),
        cmocka_unit_test(our_calls_and_callbacks_have_wgpus_types),
    };
    return RUN_TESTS(tests, argc, argv);
}
#else
int main(void) {
    if (!choose_webgpu()) return 0;
    print_error("wgpu.h was missing when this test was built. Fix: run `make test`, which installs it.\n");
    return 1;
}
#endif
