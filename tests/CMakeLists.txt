# The stand-in for NVIDIA's driver is always built, since the Python tests need it too, and need no cmocka.
add_library(fake_cuda SHARED backends/fake_cuda.c)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake)
target_include_directories(fake_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)

# Each test_*.c under this folder is a cmocka program, linked with support/ and with the library's insides.
# A long_*.c is one too, for `make test-long`.
if(PLAIT_CROSS_TARGET)
  add_library(cmocka_stand_in STATIC EXCLUDE_FROM_ALL cross/cmocka.c)
  set(CMOCKA_INCLUDE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/cross)
  set(CMOCKA_LIBRARY cmocka_stand_in)
else()
  find_path(CMOCKA_INCLUDE_DIR cmocka.h HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/include)
  find_library(CMOCKA_LIBRARY cmocka HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/lib)
endif()
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "No cmocka, so the C tests are not built; `make test` installs it")
  return()
endif()

add_custom_target(tests)
add_custom_target(long_tests)
add_custom_target(threaded_tests)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC PLAIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_definitions(test_support PRIVATE PLAIT_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                                PLAIT_EMULATOR="${CMAKE_CROSSCOMPILING_EMULATOR}")
plait_embed(test_support support/random_kernel.wgsl support/random_kernel.grammar)
target_link_libraries(test_support PUBLIC plait_internal ${CMOCKA_LIBRARY})

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c long_*.c)
foreach(program ${programs})
  string(REGEX REPLACE "/(test_)?(.*)\\.c" "_\\2" name ${program}) # runtime/test_queues.c is runtime_queues
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT PLAIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/races.supp)
  if(program MATCHES "/long_")
    add_dependencies(long_tests ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 3600 LABELS long)
    continue()
  endif()
  add_dependencies(tests ${name})

  # ThreadSanitizer runs those that start threads, and the runtime's, for the threads that devices start.
  file(STRINGS ${program} starts_threads REGEX "pthread_create|thread_start")
  if(starts_threads OR program MATCHES "^runtime/")
    add_dependencies(threaded_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS threaded)
  endif()
endforeach()

target_link_libraries(suite_bench_corpus PRIVATE bench_workloads)

add_executable(random_kernels EXCLUDE_FROM_ALL suite/random_kernels.c)
target_link_libraries(random_kernels PRIVATE test_support)
add_dependencies(tests random_kernels)

# The OS layer as systems other than Linux have it. A test that links these objects gets them and not the library's.
add_library(posix_os OBJECT EXCLUDE_FROM_ALL ../src/os/file.c ../src/os/futex.c ../src/os/scratch_file.c)
target_include_directories(posix_os PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(posix_os PRIVATE -U__linux__)

include(runtime/runtime.cmake)
include(conform/conform.cmake)
include(graph/graph.cmake)
include(ops/tuned.cmake)
if(PLAIT_CROSS_TARGET)
  include(cross/cross.cmake)
  return()
endif()
include(fuzz/fuzz.cmake)
include(webgpu/webgpu.cmake)
include(collective/collective.cmake)
include(backends/backends.cmake)
include(vulkan/vulkan.cmake)
