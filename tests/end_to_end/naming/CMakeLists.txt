# These tests build their own programs, with each compiler and kind of debug info. This target only
# tells the linter how.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp ${PROJECT_SOURCE_DIR}/docs/examples/case_studies/*)
add_library(naming_programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(naming_programs PRIVATE auto)

add_python_tests()
