# The tests build the program with each compiler and library. This target only tells the linter how.
add_library(contents_programs OBJECT EXCLUDE_FROM_ALL documents.cpp)
target_link_libraries(contents_programs PRIVATE auto)

add_python_tests()
