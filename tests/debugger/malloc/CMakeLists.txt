add_test_program(malloc_subject SOURCES malloc_subject.c)
add_test_program(malloc_subject_static SOURCES malloc_subject.c)
target_link_options(malloc_subject_static PRIVATE -static)
add_test_program(malloc_subject_asan SOURCES malloc_subject.c OPTIONS -fsanitize=address)
target_link_options(malloc_subject_asan PRIVATE -fsanitize=address)
add_library(own_malloc SHARED own_malloc.c)
set_target_properties(own_malloc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_library(made_up_malloc STATIC made_up_malloc.cpp)
target_link_libraries(made_up_malloc PUBLIC inspector_heap)
add_unit_tests(malloc_reader_tests
               SOURCES chunks_test.cpp layouts_test.cpp real_malloc_test.cpp
                       ../heap/traced_program.cpp
               LIBRARIES made_up_malloc)
# A sanitized test inspects the programs of the ordinary build.
if(NOT LIBAUTO_SANITIZE)
  add_dependencies(malloc_reader_tests malloc_subject malloc_subject_asan malloc_subject_static
                   own_malloc)
endif()
