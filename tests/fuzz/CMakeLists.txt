# Each fuzz_NAME.cpp makes replay_NAME, with which CTest replays corpus/NAME. In a tree built with
# ASan it also makes the libFuzzer program fuzz_NAME (see `./dev fuzz`).

add_library(fuzz_libfuzzer_entry OBJECT libfuzzer_entry.cpp)
add_library(fuzz_replay OBJECT replay.cpp)

foreach(name core heap malloc runtimes snapshot rules)
  add_library(fuzz_target_${name} OBJECT fuzz_${name}.cpp)
  target_link_libraries(fuzz_target_${name} PUBLIC inspector_commands)

  add_executable(replay_${name})
  target_link_libraries(replay_${name} PRIVATE fuzz_replay fuzz_target_${name})
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME fuzz/${name} COMMAND replay_${name} ${corpus})
  set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 240)

  if(LIBAUTO_SANITIZE STREQUAL address)
    add_dependencies(sanitized_tests replay_${name})
    set_tests_properties(fuzz/${name} PROPERTIES LABELS sanitized)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_libfuzzer_entry fuzz_target_${name})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
# Each input reads a whole runtime's heap, which takes a second under ASan.
set_tests_properties(fuzz/runtimes PROPERTIES ENVIRONMENT AUTOGC_MUTATIONS=3)
target_link_libraries(fuzz_target_malloc PUBLIC made_up_malloc)

add_test_program(fuzz_subject_boehm SOURCES subject_boehm.c LIBRARIES gc)
add_test_program(fuzz_subject_libauto SOURCES subject_libauto.c LIBRARIES auto)
add_dependencies(replay_heap fuzz_subject_boehm fuzz_subject_libauto)
