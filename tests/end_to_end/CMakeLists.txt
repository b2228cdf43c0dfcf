# Tests that drive the real debuggers. A folder below with a CMakeLists.txt declares its own.

# What harness.py runs.
add_custom_target(front_ends)
foreach(target auto boehm_drop_in autogc autogc_lldb autogc_gdb)
  if(TARGET ${target})
    add_dependencies(front_ends ${target})
  endif()
endforeach()

if(LIBAUTO_SANITIZE STREQUAL address)
  add_dependencies(sanitized_tests autogc)
endif()

add_python_tests()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
