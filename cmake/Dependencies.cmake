# Finds what each optional part needs, and says which part is left out for which Debian package.
# The collector needs nothing. Sets LIBAUTO_HAVE_{INSPECTOR,LLDB,PYTHON,TESTS}.

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(ELFUTILS QUIET IMPORTED_TARGET libdw libelf)
  pkg_check_modules(ZSTD QUIET IMPORTED_TARGET libzstd)
  pkg_check_modules(LZMA QUIET IMPORTED_TARGET liblzma)
endif()
# Only the header: the library is loaded when a download is wanted.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h HINTS ${ELFUTILS_INCLUDEDIR})
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(tomlplusplus QUIET)
# The plugin calls only what LLDB 14 has, so the headers of any version from 14 on will do.
file(GLOB lldb_hints /usr/lib/llvm-*/include)
list(SORT lldb_hints COMPARE NATURAL ORDER DESCENDING)
find_path(LLDB_INCLUDE_DIR lldb/API/SBDebugger.h HINTS ${lldb_hints})

# GDB embeds the system's Python, so that one is preferred to whatever comes first on PATH.
if(NOT Python_EXECUTABLE AND EXISTS /usr/bin/python3)
  set(Python_EXECUTABLE /usr/bin/python3)
endif()
find_package(Python 3.9 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 CONFIG QUIET)
endif()
if(LIBAUTO_BUILD_TESTS)
  find_package(GTest QUIET)
endif()

# decide_part(FLAG "what" VARIABLE remedy ...): FLAG is on when every VARIABLE is.
function(decide_part flag part)
  set(missing)
  while(ARGN)
    list(POP_FRONT ARGN variable remedy)
    if(NOT ${variable})
      list(APPEND missing ${remedy})
    endif()
  endwhile()
  if(missing)
    list(JOIN missing ", " missing)
    if(LIBAUTO_REQUIRE_ALL AND NOT flag STREQUAL LIBAUTO_HAVE_TESTS)
      message(FATAL_ERROR "Cannot build ${part}: it needs ${missing}")
    endif()
    message(STATUS "Leaving out ${part}: it needs ${missing}")
    set(${flag} OFF PARENT_SCOPE)
  else()
    set(${flag} ON PARENT_SCOPE)
  endif()
endfunction()

decide_part(LIBAUTO_HAVE_INSPECTOR "the inspector"
  PkgConfig_FOUND pkg-config ELFUTILS_FOUND libdw-dev ZSTD_FOUND libzstd-dev
  LZMA_FOUND liblzma-dev DEBUGINFOD_INCLUDE_DIR libdebuginfod-dev
  fmt_FOUND libfmt-dev nlohmann_json_FOUND nlohmann-json3-dev
  tomlplusplus_FOUND libtomlplusplus-dev)
decide_part(LIBAUTO_HAVE_LLDB "the LLDB plugin"
  LIBAUTO_HAVE_INSPECTOR "the inspector" LLDB_INCLUDE_DIR liblldb-dev)
decide_part(LIBAUTO_HAVE_PYTHON "the GDB commands and the Python package"
  LIBAUTO_HAVE_INSPECTOR "the inspector" Python_FOUND python3-dev pybind11_FOUND pybind11-dev)
if(LIBAUTO_BUILD_TESTS)
  decide_part(LIBAUTO_HAVE_TESTS "the tests"
    LIBAUTO_HAVE_LLDB "the LLDB plugin" LIBAUTO_HAVE_PYTHON "the GDB commands"
    GTest_FOUND libgmock-dev)
endif()
