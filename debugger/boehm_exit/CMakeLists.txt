# What `autogc audit` preloads into a program on stock Boehm GC.

add_library(autogc_boehm_exit MODULE boehm_exit.cpp)
target_include_directories(autogc_boehm_exit PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(autogc_boehm_exit PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(autogc_boehm_exit PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/autogc)
add_dependencies(autogc autogc_boehm_exit)
install(TARGETS autogc_boehm_exit LIBRARY DESTINATION lib/autogc)
