add_test_program(model_test SOURCES audit.cpp endings.cpp main.cpp shadow.cpp worker.cpp
                 LIBRARIES auto auto_inspect)
add_python_tests()

# Shorter than the runs of test_model.py, which would take a minute each under TSan.
if(LIBAUTO_SANITIZE)
  add_dependencies(sanitized_tests model_test)
  add_test(NAME model/barriered COMMAND model_test --seed 1 --steps 10000)
  add_test(NAME model/plain COMMAND model_test --seed 2 --steps 5000 --plain)
  add_test(NAME model/tracked COMMAND model_test --seed 4 --steps 3000 --plain)
  set_tests_properties(model/tracked PROPERTIES ENVIRONMENT AUTO_TRACK_PAGES=1)
  add_test(NAME model/stress COMMAND model_test --seed 3 --steps 500 --stress --checking)
  # Its audits scrub the stack so that no stale word holds garbage, and a fake stack cannot be.
  set_tests_properties(model/barriered model/plain model/tracked model/stress PROPERTIES TIMEOUT 600
    LABELS sanitized
    ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::detect_stack_use_after_return=0)
endif()
