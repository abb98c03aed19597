# The benchmarks use the public API alone, and load their peers at run time.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.wgsl kernels/*.cu kernels/*.cl kernels/*.c)

# The workloads are apart from the program, since a test runs them too.
file(GLOB workload_sources CONFIGURE_DEPENDS measure.c workload.c corpus/*.c corpus/*/*.c)
list(REMOVE_ITEM sources ${workload_sources})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/bench_workloads_generated)
add_library(bench_workloads STATIC ${workload_sources})
target_include_directories(bench_workloads PUBLIC . ${generated} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_workloads PUBLIC m)
plait_embed(bench_workloads ${kernels})

# SET_sources.inc holds each kernel of a set of the corpus, as the arrays NAME_wgsl and NAME_cu.
foreach(set tuned held_out)
  file(GLOB files CONFIGURE_DEPENDS corpus/${set}/*.wgsl corpus/${set}/*.cu)
  plait_embed(bench_workloads ${files})
  set(arrays "")
  foreach(file ${files})
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} array)
    string(APPEND arrays "static const unsigned char ${array}[] = {\n#include \"embedded/${name}.inc\"\n};\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/${set}_sources.inc CONTENT "${arrays}")
endforeach()

add_executable(plait-bench ${sources})
set_target_properties(plait-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(plait-bench PRIVATE bench_workloads plait ${CMAKE_DL_LIBS})

# The plain Vulkan peer needs Khronos's headers and a glslang, both new enough for cooperative matrices.
set(vulkan_tools ${PROJECT_SOURCE_DIR}/.deps/vulkan)
find_path(BENCH_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ${vulkan_tools}/include)
find_program(BENCH_GLSLANG glslang HINTS ${vulkan_tools}/bin) # older ones have only the name glslangValidator
if(BENCH_VULKAN_HEADERS)
  file(STRINGS ${BENCH_VULKAN_HEADERS}/vulkan/vulkan_core.h has_matrices REGEX "^#define VK_KHR_cooperative_matrix ")
endif()
if(BENCH_GLSLANG AND has_matrices)
  file(GLOB shaders CONFIGURE_DEPENDS kernels/*.comp)
  foreach(shader ${shaders})
    get_filename_component(name ${shader} NAME)
    add_custom_command(
      OUTPUT ${generated}/embedded/${name}.inc
      COMMAND ${BENCH_GLSLANG} --quiet --target-env vulkan1.2 -x -o ${generated}/embedded/${name}.inc ${shader}
      DEPENDS ${shader}
      VERBATIM)
    target_sources(plait-bench PRIVATE ${generated}/embedded/${name}.inc)
  endforeach()
  target_sources(plait-bench PRIVATE vulkan_peer/device.c vulkan_peer/recording.c)
  target_include_directories(plait-bench SYSTEM PRIVATE ${BENCH_VULKAN_HEADERS})
else()
  target_sources(plait-bench PRIVATE vulkan_peer/absent.c)
endif()

if(TARGET plait_collective)
  add_executable(plait-bench-ranks ranks/main.c measure.c)
  set_target_properties(plait-bench-ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(plait-bench-ranks PRIVATE .)
  target_link_libraries(plait-bench-ranks PRIVATE plait::collective)
endif()
