add_test_program(model_test SOURCES audit.cpp main.cpp shadow.cpp worker.cpp
                 LIBRARIES auto auto_inspect)
add_python_tests()
