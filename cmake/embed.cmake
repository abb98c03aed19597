# plait_embed(TARGET FILE...) lets the target's C code hold each file's bytes, followed by a zero:
#
#     static const unsigned char text[] = {
#     #include "embedded/NAME.inc"
#     };
#
# where NAME is the file's name with its ending. Run as a script, this file writes one such list.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE ${OUTPUT} "${bytes}0\n")
  return()
endif()

function(plait_embed target)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_generated)
  foreach(input ${ARGN})
    get_filename_component(input ${input} ABSOLUTE)
    get_filename_component(name ${input} NAME)
    set(output ${folder}/embedded/${name}.inc)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${input}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endforeach()
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
