# These link the collector statically, to take its steps one at a time.
add_unit_tests(collector_steps_test CONCURRENT
  SOURCES allocation_test.cpp cgroup_test.cpp corner_cases_test.cpp every_instruction_test.cpp
          history_test.cpp marking_test.cpp page_tracking_test.cpp patience_test.cpp
          runtime_support_test.cpp sites_test.cpp tables_test.cpp tracing_test.cpp work_saved_test.cpp
  LIBRARIES auto_static)
if(LIBAUTO_ASSERTIONS OR LIBAUTO_SANITIZE)
  target_sources(collector_steps_test PRIVATE preconditions_test.cpp)
endif()
if(LIBAUTO_SANITIZE)
  set_source_files_properties(marking_test.cpp PROPERTIES COMPILE_DEFINITIONS MALLOC_IS_A_SANITIZERS)
endif()
add_python_tests()
