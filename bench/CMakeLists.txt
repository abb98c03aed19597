# The benchmarks use the public API alone, and load their peers at run time.
file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
add_executable(plait-bench ${sources})
set_target_properties(plait-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(plait-bench PRIVATE plait ${CMAKE_DL_LIBS} m)
plait_embed(plait-bench ${kernels})

if(TARGET plait_collective)
  add_executable(plait-bench-ranks ranks/main.c measure.c)
  set_target_properties(plait-bench-ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(plait-bench-ranks PRIVATE .)
  target_link_libraries(plait-bench-ranks PRIVATE plait::collective)
endif()
