# Each fuzz_NAME.cpp is a libFuzzer target when LIBAUTO_FUZZ is on (see `./dev fuzz`). Otherwise it
# is an ordinary program with which CTest replays corpus/NAME.

option(LIBAUTO_FUZZ "Build the inspector with libFuzzer, ASan and UBSan; needs Clang" OFF)

if(LIBAUTO_FUZZ)
  # The inspector only: the programs that it reads stay as users have them.
  set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  target_compile_options(inspector_support PUBLIC ${sanitizers} -D_GLIBCXX_ASSERTIONS)
  target_link_options(inspector_support INTERFACE -fsanitize=fuzzer,address,undefined)
endif()
add_library(fuzz_libfuzzer_entry OBJECT libfuzzer_entry.cpp)
add_library(fuzz_replay OBJECT replay.cpp)

add_custom_target(fuzzers)
foreach(name core heap snapshot rules)
  add_executable(fuzz_${name} fuzz_${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE inspector_commands)
  add_dependencies(fuzzers fuzz_${name})
  if(LIBAUTO_FUZZ)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_libfuzzer_entry)
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${corpus})
    set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 240)
  endif()
endforeach()

add_test_program(fuzz_subject_boehm SOURCES subject_boehm.c LIBRARIES gc)
add_test_program(fuzz_subject_libauto SOURCES subject_libauto.c LIBRARIES auto)
add_dependencies(fuzz_heap fuzz_subject_boehm fuzz_subject_libauto)
