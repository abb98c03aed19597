# The vulkan tests, and the stand-in loader through which every test meets Vulkan. It comes last, since it changes them
# all.
set(own_tests vulkan_commands vulkan_memory vulkan_failures)
foreach(program ${own_tests})
  target_link_libraries(${program} PRIVATE runtime_support)
endforeach()

set(vulkan_tools ${PROJECT_SOURCE_DIR}/.deps/vulkan)
find_path(VULKAN_HEADERS vulkan/vulkan_core.h HINTS ${vulkan_tools}/include $ENV{VULKAN_SDK}/include)
if(NOT VULKAN_HEADERS)
  message(STATUS "No Vulkan headers, so no test runs under the validation layer; `make test` installs them")
  return()
endif()
target_include_directories(vulkan_headers SYSTEM PRIVATE ${VULKAN_HEADERS})

# conda-forge's manifest names the layer's library without its folder, which only conda's own loader would search. And
# the layer needs conda's C++ library, even where another library has asked for the system's first.
set(manifests ${CMAKE_CURRENT_BINARY_DIR}/layers)
set(manifest ${vulkan_tools}/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json)
if(EXISTS ${manifest})
  file(READ ${manifest} text)
  string(REPLACE "\"libVkLayer_" "\"${vulkan_tools}/lib/libVkLayer_" text "${text}")
  file(WRITE ${manifests}/validation.json "${text}")
  file(CREATE_LINK ${vulkan_tools}/lib/libstdc++.so.6 ${manifests}/libstdc++.so.6 SYMBOLIC)
endif()

string(COMPARE NOTEQUAL "${PLAIT_SANITIZE}" "" is_sanitized)
file(GLOB stand_in_sources CONFIGURE_DEPENDS vulkan/stand_in/*.c)
add_library(vulkan_stand_in MODULE EXCLUDE_FROM_ALL ${stand_in_sources})
set_target_properties(vulkan_stand_in PROPERTIES C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY fake)
target_include_directories(vulkan_stand_in PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(vulkan_stand_in SYSTEM PRIVATE ${VULKAN_HEADERS})
target_compile_definitions(vulkan_stand_in PRIVATE LAYER_MANIFESTS="${manifests}" IS_SANITIZED=${is_sanitized}
                                                   MESA_PREFIX="${PROJECT_SOURCE_DIR}/.deps/mesa")
target_link_libraries(vulkan_stand_in PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_support vulkan_stand_in)

# The same programs on devices that seem to be others. These are the ones that reach code which differs there.
# Lavapipe does not optimise their kernels, which saves a third of the time.
function(add_vulkan_variant suffix settings)
  foreach(name ${ARGN})
    add_test(NAME ${name}_vulkan_${suffix} COMMAND ${name})
    get_test_property(${name} ENVIRONMENT environment)
    list(FILTER environment EXCLUDE REGEX "^PLAIT_TEST_GPU_SOURCES=")
    get_test_property(${name} LABELS labels)
    list(REMOVE_ITEM labels NOTFOUND)
    set_tests_properties(${name}_vulkan_${suffix} PROPERTIES TIMEOUT 600 LABELS "${labels}"
                         ENVIRONMENT "${environment};${settings};PLAIT_TEST_ONLY=vulkan;GALLIVM_PERF=nopt")
  endforeach()
endfunction()

set(transfers runtime_buffers runtime_guest runtime_memory runtime_queues runtime_run runtime_tickets)
add_vulkan_variant(discrete PLAIT_TEST_VULKAN=discrete ${own_tests} ${transfers} runtime_trace graph_recording)
add_vulkan_variant(nvidia PLAIT_TEST_VULKAN=discrete,nvidia vulkan_commands vulkan_failures graph_compiling
                   runtime_long_new_kernels)
set(least ${own_tests} ${transfers})
if(NOT PLAIT_SANITIZE) # which would only see the same code again
  get_directory_property(least TESTS)
  list(FILTER least INCLUDE REGEX "^(conform_devices|(graph|ops|runtime|suite)_[a-z_]*)$")
  list(FILTER least EXCLUDE REGEX "_long_|_vulkan_|_clang$|cpu_|cublaslt|tuned|no_memory|_(hooks|views)$")
  list(APPEND least ${own_tests})
  set(subgroup_tests suite_subgroups suite_matrices ops_rows)
  add_vulkan_variant(4_lanes "PLAIT_TEST_VULKAN=least,subgroups;LP_NATIVE_VECTOR_WIDTH=128" ${subgroup_tests})
  add_vulkan_variant(16_lanes LP_NATIVE_VECTOR_WIDTH=512 ${subgroup_tests})
endif()
add_vulkan_variant(least PLAIT_TEST_VULKAN=least ${least})

get_directory_property(all_tests TESTS)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT PLAIT_VULKAN=$<TARGET_FILE:vulkan_stand_in>)
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${manifests})
