# Installs the libraries, headers and manual, with pkg-config modules and a CMake package. Outside
# /usr no installed file contains the prefix, so the tree can be moved. Programs and front ends have
# install rules of their own.

include(CMakePackageConfigHelpers)

set(libraries auto auto_static)
set(modules libauto)
if(TARGET auto_inspect)
  list(APPEND libraries auto_inspect)
  list(APPEND modules libauto-inspect)
endif()

foreach(library ${libraries})
  string(REPLACE auto_ "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  # The same names for a project that takes this one in with FetchContent or add_subdirectory.
  if(NOT TARGET libauto::${name})
    add_library(libauto::${name} ALIAS ${library})
  endif()
endforeach()

# A project in C alone does not link the C++ runtime by itself.
target_link_libraries(auto_static INTERFACE stdc++ m)

install(TARGETS ${libraries} EXPORT libauto LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
# CMake strips no static library, and this one is nearly all debug info.
install(CODE "
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND \"${CMAKE_STRIP}\" --strip-debug
                    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/libauto.a\")
  endif()")
install(DIRECTORY libauto/include/ DESTINATION include)

install(EXPORT libauto NAMESPACE libauto:: FILE libautoTargets.cmake DESTINATION lib/cmake/libauto)
write_basic_package_version_file(libautoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/libautoConfig.cmake ${PROJECT_BINARY_DIR}/libautoConfigVersion.cmake
        DESTINATION lib/cmake/libauto)

# Under /usr the loader finds the library by itself, so there the pkg-config modules add no run
# path. Elsewhere they add one, and find the prefix from their own folder.
function(configure_modules folder pc_prefix pc_rpath)
  foreach(module ${modules})
    configure_file(cmake/${module}.pc.in ${folder}/pkgconfig/${module}.pc @ONLY)
  endforeach()
endfunction()
configure_modules(for_usr /usr "")
configure_modules(movable [[${pcfiledir}/../..]] [[ -Wl,-rpath,${libdir}]])
install(CODE "
  set(kind movable)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
    set(kind for_usr)
  endif()
  file(INSTALL \"${PROJECT_BINARY_DIR}/\${kind}/pkgconfig\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib\")")

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md DESTINATION share/doc/autogc)
  install(DIRECTORY docs DESTINATION share/doc/autogc USE_SOURCE_PERMISSIONS)
endif()
