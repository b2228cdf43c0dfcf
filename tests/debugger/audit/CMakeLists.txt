add_unit_tests(audit_test SOURCES audit_test.cpp snapshot_test.cpp
               LIBRARIES inspector_commands fake_heap)

add_executable(write_sample_snapshot write_sample_snapshot.cpp)
target_link_libraries(write_sample_snapshot PRIVATE inspector_snapshot fake_heap)
add_python_tests()
