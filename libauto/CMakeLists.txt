# The collector: libauto.so, and libauto.a for static programs and the tests of its insides.

file(GLOB sources CONFIGURE_DEPENDS os/*.cpp os/x86_64/*.cpp threads/*.cpp heap/*.cpp
     references/*.cpp collect/*.cpp api/*.cpp)
add_library(auto_objects OBJECT ${sources})
target_include_directories(auto_objects PRIVATE ${PROJECT_SOURCE_DIR} include)
set_target_properties(auto_objects PROPERTIES CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON)
# Optimised in every build type: unoptimised frames keep stale pointers, and with them garbage.
target_compile_options(auto_objects PRIVATE -O2 -fno-plt -fno-tree-slp-vectorize)
# LLDB cannot unwind through a function that GCC has split into a hot and a cold part.
target_compile_options(auto_objects PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-reorder-blocks-and-partition>)
# A thread's roots must stay fixed while it collects, so the collector's frames must lie below the
# stack pointer that it saved. On ASan's fake stack, a stale word could make one of them a root.
if(LIBAUTO_SANITIZE STREQUAL address)
  target_compile_options(auto_objects PRIVATE -fsanitize-address-use-after-return=never)
endif()

option(LIBAUTO_ASSERTIONS "Check the collector's preconditions, as the sanitizer builds do" OFF)
if(LIBAUTO_ASSERTIONS OR LIBAUTO_SANITIZE)
  set(assertions LIBAUTO_ASSERTIONS)
  target_compile_definitions(auto_objects PRIVATE ${assertions})
endif()

add_library(auto SHARED $<TARGET_OBJECTS:auto_objects>)
set_target_properties(auto PROPERTIES SOVERSION 1
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Bound at once, since the loader must not run in a pause. Never unloaded, since threads, a signal
# handler and exit hooks point into it.
target_link_options(auto PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    -Wl,-z,now -Wl,-z,nodelete)

# One object, so that a program that uses any of it has all that an inspector or an auditor needs.
set(whole ${CMAKE_CURRENT_BINARY_DIR}/libauto.o)
add_custom_command(OUTPUT ${whole} COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_LINKER} -r -o ${whole} $<TARGET_OBJECTS:auto_objects>
  DEPENDS auto_objects $<TARGET_OBJECTS:auto_objects>)
add_library(auto_static STATIC ${whole})
set_target_properties(auto_static PROPERTIES OUTPUT_NAME auto LINKER_LANGUAGE CXX
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The tests of its insides compile its inline functions too.
target_compile_definitions(auto_static INTERFACE $<BUILD_INTERFACE:${assertions}>)

foreach(library auto auto_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PUBLIC Threads::Threads)
endforeach()

add_subdirectory(boehm)
