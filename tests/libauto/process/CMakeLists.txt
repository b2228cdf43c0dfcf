add_library(process_plugin MODULE plugin.c)
target_link_libraries(process_plugin PRIVATE auto)
set_target_properties(process_plugin PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_unit_tests(process_test LIBRARIES auto auto_inspect
               SOURCES foreign_pointers_test.cpp interruptions_test.cpp lifetime_test.cpp
                       limits_test.cpp signals_test.cpp stacks_test.cpp)
add_test_program(process_scenes SOURCES scenes.c LIBRARIES auto auto_inspect)
foreach(program process_test process_scenes)
  add_dependencies(${program} process_plugin)
  set_target_properties(${program} PROPERTIES BUILD_RPATH ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

add_test_program(process_exits SOURCES exits.cpp LIBRARIES auto)
add_test_program(churn SOURCES churn.cpp LIBRARIES auto)

add_test_program(late_loader SOURCES late_loader.c)
target_include_directories(late_loader PRIVATE ${PROJECT_SOURCE_DIR}/libauto/include)

set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
add_test_program(sanitized SOURCES sanitized.cpp LIBRARIES auto OPTIONS -O1 ${sanitize})
target_link_options(sanitized PRIVATE ${sanitize})

foreach(zone barriered plain)
  string(COMPARE EQUAL ${zone} plain flags)
  add_test(NAME memory_levels_off/${zone} COMMAND churn ${zone} 0)
  add_test(NAME loaded_by_dlopen/${zone} COMMAND late_loader $<TARGET_FILE:auto> ${flags})
  add_test(NAME sanitized_program/${zone} COMMAND sanitized ${zone})
  set_tests_properties(memory_levels_off/${zone} loaded_by_dlopen/${zone} sanitized_program/${zone}
                       PROPERTIES TIMEOUT 240)
endforeach()

add_python_tests()
