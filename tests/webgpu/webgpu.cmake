# The webgpu tests borrow the runtime suite's helpers, and one needs the headers in wgpu-native's wheel.
get_directory_property(suite BUILDSYSTEM_TARGETS)
list(FILTER suite INCLUDE REGEX "^webgpu_")
foreach(program ${suite})
  target_link_libraries(${program} PRIVATE runtime_support)
endforeach()

file(GLOB wheels ${PROJECT_SOURCE_DIR}/.deps/venv/lib/python3*/site-packages/wgpu/resources)
get_filename_component(chosen "$ENV{PLAIT_WGPU}" DIRECTORY)
find_path(WGPU_HEADERS wgpu.h HINTS ${wheels} ${chosen})
if(WGPU_HEADERS)
  target_include_directories(webgpu_headers SYSTEM PRIVATE ${WGPU_HEADERS})
endif()
