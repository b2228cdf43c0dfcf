# The tests build these with each compiler. This target only tells the linter how.
add_library(time_programs OBJECT EXCLUDE_FROM_ALL browser.cpp lists.c stock.c
            ${PROJECT_SOURCE_DIR}/docs/examples/time/server.c)
target_link_libraries(time_programs PRIVATE auto)

add_python_tests()
