# These have one more back end, in which they can plant a fault.
add_library(planted_backend OBJECT EXCLUDE_FROM_ALL conform/planted.c)
target_link_libraries(planted_backend PUBLIC test_support)
foreach(program conform_compare conform_certify conform_long_planted)
  target_link_libraries(${program} PRIVATE planted_backend)
endforeach()
