# Language level, warnings, and where outputs go. The build tree has the shape of an installed tree
# (bin/, lib/, lib/autogc/), so a program finds its neighbours the same way in both.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(LIBAUTO_WERROR "Treat compiler warnings as errors" OFF)
option(LIBAUTO_REQUIRE_ALL "Fail rather than leave out a part whose libraries are missing" OFF)
option(LIBAUTO_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(LIBAUTO_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside std::string's own operator+ (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

# For a program that is run in a debugger. `./dev` lets checkouts share compiled objects, and such
# an object's debug info leads to the sources of whichever checkout compiled it first.
function(keep_own_source_paths target)
  foreach(language C CXX)
    set(launcher ${CMAKE_${language}_COMPILER_LAUNCHER})
    if(launcher)
      set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER
                   env -u CCACHE_NOHASHDIR ${launcher})
    endif()
  endforeach()
endfunction()

# Parsing the standard headers is most of what a small source file costs.
function(precompile_common_headers target)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <functional> <map> <memory>
    <optional> <set> <span> <stdexcept> <string> <unordered_map> <vector> ${ARGN})
  # Without this, ccache would not cache what uses them.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
endfunction()

# Optimises less, which halves the time to compile. Use it for code whose speed does not depend on
# the size of a heap.
function(optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:RelWithDebInfo>:-O1 -g1>
                         $<$<CONFIG:Sanitize>:-O0>)
endfunction()

# A target that copies scripts to `folder` of the build tree. They are installed there too.
function(add_scripts target folder)
  set(copies)
  foreach(script ${ARGN})
    get_filename_component(name ${script} NAME)
    set(copy ${PROJECT_BINARY_DIR}/${folder}/${name})
    add_custom_command(OUTPUT ${copy} DEPENDS ${script}
                       COMMAND ${CMAKE_COMMAND} -E copy ${script} ${copy} VERBATIM)
    list(APPEND copies ${copy})
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${copies})
  install(FILES ${ARGN} DESTINATION ${folder})
endfunction()
