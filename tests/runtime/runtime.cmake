# The runtime's suite has helpers of its own, and a simulated GPU among its devices.
add_library(runtime_support OBJECT EXCLUDE_FROM_ALL runtime/suite.c runtime/endurance.c runtime/simulated.c)
target_link_libraries(runtime_support PUBLIC test_support)
target_link_options(runtime_support INTERFACE LINKER:--wrap=backends)

get_directory_property(suite BUILDSYSTEM_TARGETS)
list(FILTER suite INCLUDE REGEX "runtime_")
list(REMOVE_ITEM suite runtime_support)
foreach(program ${suite})
  target_link_libraries(${program} PRIVATE runtime_support)
endforeach()

add_library(failing_heap OBJECT EXCLUDE_FROM_ALL runtime/failing_heap.c)
target_include_directories(failing_heap PRIVATE .)
target_link_options(failing_heap INTERFACE LINKER:--wrap=host_allocate,--wrap=host_resize,--wrap=host_free)
target_link_libraries(runtime_no_memory PRIVATE failing_heap)

# ThreadSanitizer would spend minutes on the many devices that this one opens, and see nothing that the rest do not show.
set_tests_properties(runtime_no_memory PROPERTIES LABELS "")
