# Each test_*.c under this folder is a cmocka program, linked with support/ and with the library's insides.
find_path(CMOCKA_INCLUDE_DIR cmocka.h HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/include)
find_library(CMOCKA_LIBRARY cmocka HINTS ${PROJECT_SOURCE_DIR}/.deps/cmocka/lib)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "No cmocka, so the C tests are not built; `make test` installs it")
  return()
endif()

add_custom_target(tests)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support})
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC PLAIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC plait_internal ${CMOCKA_LIBRARY})

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(program ${programs})
  string(REGEX REPLACE "/test_(.*)\\.c" "_\\1" name ${program}) # runtime/test_pool.c is runtime_pool
  add_executable(${name} EXCLUDE_FROM_ALL ${program})
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT PLAIT_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()

include(runtime/runtime.cmake)
include(backends/backends.cmake)
