add_test_program(malloc_mixed_graph SOURCES mixed_graph.cpp LIBRARIES auto)
add_test_program(malloc_scenes SOURCES scenes.cpp LIBRARIES auto)

# The tests build these programs themselves, with each library. This target only tells the linter how.
add_library(malloc_programs OBJECT EXCLUDE_FROM_ALL back_links.cpp browser.cpp)
target_link_libraries(malloc_programs PRIVATE auto)
target_include_directories(malloc_programs PRIVATE ${PROJECT_SOURCE_DIR})

add_python_tests()
