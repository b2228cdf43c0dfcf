add_python_tests()

# The tests build this against an installed copy. It is a target only so that clang-tidy has a command for it.
add_library(consumer_for_lint OBJECT EXCLUDE_FROM_ALL consumer/consumer.c)
target_link_libraries(consumer_for_lint PRIVATE auto)
