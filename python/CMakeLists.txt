# The Python package: under pip, a wheel's files; otherwise build/python/plait, for PYTHONPATH.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(SKBUILD AND NOT Python_FOUND)
  message(FATAL_ERROR "Python's headers are missing. Fix: install them, on Debian as python3-dev.")
elseif(NOT Python_FOUND OR PLAIT_SANITIZE)
  message(STATUS "The Python package is not built; it needs the headers of Python 3.11 or newer, and no sanitizer")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/plait)
file(GLOB sources CONFIGURE_DEPENDS core/*.c)
add_library(plait_python MODULE ${sources})
set_target_properties(plait_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden)
target_compile_definitions(plait_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(plait_python PRIVATE plait::plait Python::Module m)

if(TARGET plait_collective)
  add_library(plait_python_ranks MODULE ranks/module.c)
  set_target_properties(plait_python_ranks PROPERTIES PREFIX "" OUTPUT_NAME _ranks SUFFIX .abi3.so
                        LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN)
  target_compile_definitions(plait_python_ranks PRIVATE Py_LIMITED_API=0x030B0000)
  target_link_libraries(plait_python_ranks PRIVATE plait::collective Python::Module)
  if(SKBUILD)
    set_target_properties(plait_collective PROPERTIES VERSION ${abi_version})
    install(TARGETS plait_python_ranks plait_collective LIBRARY DESTINATION plait NAMELINK_SKIP)
  endif()
endif()

if(SKBUILD)
  # A wheel holds no links, so the library has one name there.
  set_target_properties(plait PROPERTIES VERSION ${abi_version})
  set_target_properties(plait_python plait_cli PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS plait_python plait_cli plait RUNTIME DESTINATION plait LIBRARY DESTINATION plait NAMELINK_SKIP)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plait plait/*.py plait/*.pyi plait/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plait/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../plait ${package}/plait SYMBOLIC)
