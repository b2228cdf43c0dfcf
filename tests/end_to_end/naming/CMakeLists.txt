# These tests build their own programs, with each compiler and kind of debug info.
add_python_tests()
