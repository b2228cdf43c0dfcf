# Programs in other languages, on the system's Boehm GC.
find_library(BOEHM_GC_LIBRARY gc)
find_program(CRYSTAL crystal)
if(NOT BOEHM_GC_LIBRARY OR NOT CRYSTAL)
  message(STATUS "Leaving out the tests of language runtimes: they need libgc-dev and crystal")
  return()
endif()

add_library(stop_on_request MODULE stop_on_request.c)
target_link_libraries(stop_on_request PRIVATE ${BOEHM_GC_LIBRARY} ${CMAKE_DL_LIBS})
target_compile_options(stop_on_request PRIVATE -O2 -g)
set_target_properties(stop_on_request PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

function(add_crystal_program name source)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  add_custom_command(OUTPUT ${program} DEPENDS ${source} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env CRYSTAL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name}.cache
            ${CRYSTAL} build ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${program})
  add_custom_target(build_${name} ALL DEPENDS ${program})
endfunction()
add_crystal_program(crystal_mail mail.cr --debug)
add_crystal_program(crystal_mail_without_debug mail.cr)
add_crystal_program(crystal_busy busy.cr)
add_crystal_program(crystal_busy_on_threads busy.cr -Dpreview_mt)

add_test_program(tiny_language SOURCES tiny_language.c LIBRARIES ${BOEHM_GC_LIBRARY})
add_python_tests()
