# libgc.so.1: Boehm GC's interface over a plain zone. It has a folder to itself, so that only a
# program which is pointed at that folder finds it.

add_library(boehm_drop_in SHARED
  allocation.cpp collection.cpp debugging.cpp descriptors.cpp drop_in.cpp events.cpp finalizers.cpp
  hints.cpp kinds.cpp links.cpp messages.cpp pointer_checks.cpp roots.cpp settings.cpp stacks.cpp
  statistics.cpp threads.cpp)
target_include_directories(boehm_drop_in PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(boehm_drop_in PRIVATE auto Threads::Threads ${CMAKE_DL_LIBS})
# Every allocation of a program passes through here, whatever the build type.
target_compile_options(boehm_drop_in PRIVATE -O2 -fno-plt)
target_link_options(boehm_drop_in PRIVATE
  LINKER:-soname,libgc.so.1 LINKER:--no-undefined LINKER:-z,now LINKER:-Bsymbolic-functions
  LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(boehm_drop_in PROPERTIES
  OUTPUT_NAME gc SUFFIX .so.1 NO_SONAME ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/autogc/boehm
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  INSTALL_RPATH "$ORIGIN/../..")
install(TARGETS boehm_drop_in LIBRARY DESTINATION lib/autogc/boehm)
