# sqtt_instrument(<target> [ROCTX] [<OPTION> <value>]...)
#
# Builds a target's HIP sources with SQTT markers. The options are those of `sqtt-markers flags`, in capitals:
#
#   find_package(sqtt-markers REQUIRED)
#   sqtt_instrument(app MODE map FUNCTIONS 10)

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(sqtt-markers_FOUND FALSE)
  set(sqtt-markers_NOT_FOUND_MESSAGE "sqtt-markers needs CMake 3.21 or later.")
  return()
endif()

find_program(SQTT_MARKERS_EXECUTABLE sqtt-markers HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
if(NOT SQTT_MARKERS_EXECUTABLE)
  set(sqtt-markers_FOUND FALSE)
  set(sqtt-markers_NOT_FOUND_MESSAGE "The sqtt-markers command is not on PATH: set SQTT_MARKERS_EXECUTABLE.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)

# The languages whose compiler builds device code: HIP, and C++ where its compiler is a HIP compiler.
function(_sqtt_device_languages languages_variable compiler_variable)
  if(NOT CMAKE_HIP_COMPILER_LOADED)
    set(${languages_variable} CXX PARENT_SCOPE)
    set(${compiler_variable} "${CMAKE_CXX_COMPILER}" PARENT_SCOPE)
    return()
  endif()
  set(${languages_variable} HIP PARENT_SCOPE)
  set(${compiler_variable} "${CMAKE_HIP_COMPILER}" PARENT_SCOPE)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION STREQUAL CMAKE_HIP_COMPILER_VERSION)
    set(${languages_variable} HIP,CXX PARENT_SCOPE)
  endif()
endfunction()

function(sqtt_instrument target)
  _sqtt_device_languages(languages compiler)
  set(arguments "--compiler=${compiler}" --format=json)
  set(index 1)
  while(index LESS ARGC)
    string(TOLOWER "${ARGV${index}}" option)
    string(REPLACE "_" "-" option "${option}")
    math(EXPR index "${index} + 1")
    if(option STREQUAL "roctx")
      list(APPEND arguments --roctx)
    elseif(index LESS ARGC)
      string(REPLACE ";" "\\;" value "${ARGV${index}}")
      list(APPEND arguments "--${option}=${value}")
      math(EXPR index "${index} + 1")
    else()
      message(FATAL_ERROR "sqtt_instrument(${target}): the last option needs a value.")
    endif()
  endwhile()

  execute_process(COMMAND "${SQTT_MARKERS_EXECUTABLE}" flags ${arguments}
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    OUTPUT_VARIABLE json ERROR_VARIABLE errors RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "sqtt_instrument(${target}): ${errors}")
  endif()

  _sqtt_json_list("${json}" compile compile_flags)
  set(plain_flags "")
  set(device "$<COMPILE_LANGUAGE:${languages}>")
  foreach(flag IN LISTS compile_flags)
    if(flag MATCHES "^-I(.*)")
      # Host sources include the headers too.
      target_include_directories(${target} PRIVATE "${CMAKE_MATCH_1}")
    elseif(flag STREQUAL "-gline-tables-only")
      # It would take away the full debug information of these configurations.
      target_compile_options(${target} PRIVATE "$<$<AND:${device},$<NOT:$<CONFIG:Debug,RelWithDebInfo>>>:${flag}>")
    elseif(flag MATCHES "^-fpass-plugin=(.*)")
      # A new plugin has a new checksum among the flags, so the project is configured again.
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_MATCH_1}")
      target_compile_options(${target} PRIVATE "$<${device}:${flag}>")
    else()
      string(APPEND plain_flags " ${flag}")
    endif()
  endforeach()
  # As one group, so that CMake does not drop `-include` as a repeat of the project's own.
  target_compile_options(${target} PRIVATE "$<${device}:SHELL:${plain_flags}>")

  # Unlike target_link_libraries, this suits a target that uses either of that command's two forms.
  _sqtt_json_list("${json}" link link_flags)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${link_flags})
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${link_flags})
  endif()
endfunction()

function(_sqtt_json_list json key variable)
  string(JSON count LENGTH "${json}" ${key})
  set(items "")
  set(index 0)
  while(index LESS count)
    string(JSON item GET "${json}" ${key} ${index})
    list(APPEND items "${item}")
    math(EXPR index "${index} + 1")
  endwhile()
  set(${variable} "${items}" PARENT_SCOPE)
endfunction()

cmake_policy(POP)
