# What the back ends' tests need beyond the other tests. It comes last, since it changes them all.
set(environment ${PROJECT_SOURCE_DIR}/.deps/venv)

file(GLOB wheels ${environment}/lib/python3*/site-packages/nvidia/*/include)
find_path(CUDA_HEADERS cuda.h HINTS ${wheels} $ENV{CUDA_HOME}/include /usr/local/cuda/include)
find_path(NVRTC_HEADERS nvrtc.h HINTS ${wheels} ${CUDA_HEADERS})
target_include_directories(backends_nvidia_headers PRIVATE ${PROJECT_SOURCE_DIR}/bench)
if(CUDA_HEADERS AND NVRTC_HEADERS)
  target_include_directories(backends_nvidia_headers SYSTEM PRIVATE ${CUDA_HEADERS} ${NVRTC_HEADERS})
endif()

find_path(SPIRV_HEADERS spirv/unified1/spirv.h HINTS ${PROJECT_SOURCE_DIR}/.deps/vulkan/include)
if(SPIRV_HEADERS)
  target_include_directories(vulkan_spirv SYSTEM PRIVATE ${SPIRV_HEADERS})
endif()

add_library(nvrtc_support OBJECT EXCLUDE_FROM_ALL backends/nvrtc_releases.c)
target_link_libraries(nvrtc_support PUBLIC test_support)
target_link_libraries(backends_nvrtc PRIVATE nvrtc_support)

add_dependencies(backends_cuda_driver fake_cuda)
target_compile_definitions(backends_cuda_driver PRIVATE FAKE_CUDA="$<TARGET_FILE:fake_cuda>")

add_library(fake_cublaslt SHARED EXCLUDE_FROM_ALL backends/fake_cublaslt.c)
set_target_properties(fake_cublaslt PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY fake)
target_include_directories(fake_cublaslt PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_dependencies(ops_cublaslt fake_cuda fake_cublaslt)
target_compile_definitions(ops_cublaslt PRIVATE FAKE_CUDA="$<TARGET_FILE:fake_cuda>"
                                                FAKE_CUBLASLT="$<TARGET_FILE:fake_cublaslt>")

# The cpu back end with the files and futexes that macOS gets.
add_executable(backends_cpu_posix EXCLUDE_FROM_ALL backends/test_cpu.c $<TARGET_OBJECTS:posix_os>)
target_link_libraries(backends_cpu_posix PRIVATE test_support)
target_compile_definitions(backends_cpu_posix PRIVATE SCRATCH_FILES_HAVE_NAMES)
add_dependencies(tests backends_cpu_posix)
add_dependencies(threaded_tests backends_cpu_posix)
add_test(NAME backends_cpu_posix COMMAND backends_cpu_posix)
set_tests_properties(backends_cpu_posix PROPERTIES TIMEOUT 600 LABELS threaded)
get_test_property(backends_cpu ENVIRONMENT settings)
set_property(TEST backends_cpu_posix PROPERTY ENVIRONMENT ${settings})

# The cpu back end's other instruction sets, and its other compiler. Sanitizers do not reach what it compiles.
function(add_cpu_variant suffix setting)
  foreach(name ${ARGN})
    add_test(NAME ${name}_${suffix} COMMAND ${name})
    set_tests_properties(${name}_${suffix} PROPERTIES TIMEOUT 600 ENVIRONMENT
      "${setting};PLAIT_TEST_DEVICES=cpu;PLAIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
  endforeach()
endfunction()
find_program(CLANG clang)
if(NOT PLAIT_SANITIZE)
  set(vector_tests suite_ops suite_random_kernels suite_subgroups)
  add_cpu_variant(256_bits "PLAIT_VECTOR_BITS=256;PLAIT_RANDOM_KERNELS=20,200" ${vector_tests})
  add_cpu_variant(128_bits "PLAIT_VECTOR_BITS=128;PLAIT_RANDOM_KERNELS=20,300" ${vector_tests})
endif()
if(CLANG AND NOT PLAIT_SANITIZE)
  add_cpu_variant(clang PLAIT_CC=${CLANG} suite_ops backends_cpu_vectors)
  add_cpu_variant(clang_256_bits "PLAIT_CC=${CLANG};PLAIT_VECTOR_BITS=256" suite_ops)
  add_cpu_variant(clang_128_bits "PLAIT_CC=${CLANG};PLAIT_VECTOR_BITS=128" suite_ops)
endif()

# Each kernel that a test compiles for cpu is written as CUDA and SPIR-V too, and two last tests check those.
# Sanitizers have nothing to add to that.
get_directory_property(all_tests TESTS)
if(NOT PLAIT_SANITIZE)
  set(gpu_sources PLAIT_TEST_GPU_SOURCES=${PROJECT_BINARY_DIR}/test-gpu-sources)
  target_link_options(test_support PUBLIC LINKER:--wrap=emit_c,--undefined=__wrap_emit_c)
  add_test(NAME empty_gpu_sources
           COMMAND sh -c "rm -rf \"$PLAIT_TEST_GPU_SOURCES\" && mkdir \"$PLAIT_TEST_GPU_SOURCES\"")
  set_tests_properties(empty_gpu_sources PROPERTIES FIXTURES_SETUP gpu_sources)
  set_property(TEST ${all_tests} APPEND PROPERTY FIXTURES_REQUIRED gpu_sources)

  add_executable(compile_for_cuda EXCLUDE_FROM_ALL backends/compile_for_cuda.c)
  target_link_libraries(compile_for_cuda PRIVATE nvrtc_support test_support)
  add_dependencies(tests compile_for_cuda)
  add_test(NAME compile_for_cuda COMMAND compile_for_cuda)
  set_tests_properties(compile_for_cuda PROPERTIES DEPENDS "${all_tests}" RUN_SERIAL ON TIMEOUT 600)

  add_test(NAME check_spirv COMMAND sh -c "PATH=\"$0:$PATH\" python3 \"$1\"" ${PROJECT_SOURCE_DIR}/.deps/vulkan/bin
                                    ${CMAKE_CURRENT_SOURCE_DIR}/vulkan/check_spirv.py)
  set_tests_properties(check_spirv PROPERTIES DEPENDS "${all_tests}" RUN_SERIAL ON TIMEOUT 600)

  list(APPEND all_tests empty_gpu_sources compile_for_cuda check_spirv)
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT ${gpu_sources})

  add_executable(compile_tuned EXCLUDE_FROM_ALL backends/compile_tuned.c)
  target_link_libraries(compile_tuned PRIVATE nvrtc_support graph_support runtime_support test_support)
  target_link_options(compile_tuned PRIVATE LINKER:--wrap=nvrtc_compile)
  target_compile_definitions(compile_tuned PRIVATE FAKE_CUDA="$<TARGET_FILE:fake_cuda>")
  add_dependencies(compile_tuned fake_cuda)
  add_dependencies(tests compile_tuned)
  add_test(NAME compile_tuned COMMAND compile_tuned each_value*)
  add_test(NAME compile_tuned_long COMMAND compile_tuned each_pair*)
  set_tests_properties(compile_tuned PROPERTIES TIMEOUT 600 PROCESSORS 2)
  set_tests_properties(compile_tuned_long PROPERTIES TIMEOUT 3600 PROCESSORS 2 LABELS long)
endif()

# The tests hold the library's code themselves, a folder below where it would look for the NVRTC that `make` installs.
if(EXISTS ${environment})
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT VIRTUAL_ENV=${environment})
endif()
