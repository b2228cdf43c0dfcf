# Each folder below with a CMakeLists.txt declares its own tests with these three functions.

include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
include_directories(${PROJECT_SOURCE_DIR})

# What `./dev sanitize` builds. It runs the tests that have the label "sanitized".
add_custom_target(sanitized_tests)

# A GoogleTest program. CTest runs each of its tests in a process of its own. All run under ASan and
# UBSan too, and the CONCURRENT ones under TSan.
function(add_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "CONCURRENT" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Debug info and optimisation of test bodies would double the build's time.
  target_compile_options(${name} PRIVATE -O1 -g1)
  list(LENGTH ARG_SOURCES source_count)
  if(source_count GREATER 2)
    target_precompile_headers(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:<gmock/gmock.h$<ANGLE-R>>)
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  endif()
  set(label)
  if(ARG_CONCURRENT OR LIBAUTO_SANITIZE STREQUAL address)
    add_dependencies(sanitized_tests ${name})
    set(label LABELS sanitized)
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 240 ${label})
endfunction()

# A program for tests to inspect. It has debug info whatever the build type.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES;OPTIONS")
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} Threads::Threads)
  target_compile_options(${name} PRIVATE -O2 -g ${ARG_OPTIONS})
  keep_own_source_paths(${name})
endfunction()

# Every test_*.py of the calling folder, one CTest test a file.
function(add_python_tests)
  file(GLOB files CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/test_*.py)
  foreach(file ${files})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/tests ${file})
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600
      ENVIRONMENT "AUTOGC_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt debugger/*/CMakeLists.txt
     libauto/*/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
