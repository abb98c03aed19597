# The tests of groups are programs that mpirun starts on this machine, as several processes. Without MPI one test fails.
if(NOT TARGET plait_collective)
  add_test(NAME collective_needs_mpi COMMAND sh -c "echo 'absent: MPI. Fix: run make test, which installs it.'; false")
  return()
endif()

add_library(fake_nccl SHARED EXCLUDE_FROM_ALL collective/fake_nccl.c)
set_target_properties(fake_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY fake)
target_include_directories(fake_nccl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(fake_nccl PRIVATE -Wno-unused-parameter)
target_link_libraries(fake_nccl PRIVATE MPI::MPI_C)

add_library(rank_support OBJECT EXCLUDE_FROM_ALL collective/ranks.c)
target_link_libraries(rank_support PUBLIC test_support MPI::MPI_C)
target_compile_definitions(rank_support PRIVATE FAKE_CUDA="$<TARGET_FILE:fake_cuda>" FAKE_NCCL="$<TARGET_FILE:fake_nccl>")
foreach(name results failures vast)
  add_executable(collective_${name} EXCLUDE_FROM_ALL collective/${name}.c)
  target_link_libraries(collective_${name} PRIVATE rank_support plait_collective_objects runtime_support)
  add_dependencies(collective_${name} fake_cuda fake_nccl)
endforeach()
target_link_libraries(collective_failures PRIVATE failing_heap)
add_dependencies(tests collective_results collective_failures)
add_dependencies(long_tests collective_vast)

file(STRINGS collective/mpirun.env settings REGEX "^[A-Z]")
function(add_rank_test name program ranks)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 PROCESSORS ${ranks})
  set_property(TEST ${name} PROPERTY ENVIRONMENT ${settings} ${ARGN} PLAIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
               ASAN_OPTIONS=detect_leaks=0) # Open MPI leaks, so a test counts plait's own blocks instead
endfunction()
foreach(name collective_results collective_failures)
  add_rank_test(${name} ${name} 3)
  add_rank_test(${name}_alone ${name} 1) # which on a GPU is NCCL
  add_rank_test(${name}_fake_nccl ${name} 3 PLAIT_TEST_LAYOUTS=fake)
endforeach()
add_rank_test(collective_vast collective_vast 2 PLAIT_TEST_LAYOUTS=cpu)
set_tests_properties(collective_vast PROPERTIES LABELS long RUN_SERIAL ON)
