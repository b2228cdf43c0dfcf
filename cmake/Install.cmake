# Installs the libraries and headers, with pkg-config modules and a CMake package. Nothing installed
# holds the prefix, so the tree can be moved. Programs and front ends have rules of their own.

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
install(DIRECTORY libauto/include/ DESTINATION include)

install(EXPORT libauto NAMESPACE libauto:: FILE libautoTargets.cmake DESTINATION lib/cmake/libauto)
write_basic_package_version_file(libautoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/libautoConfig.cmake ${PROJECT_BINARY_DIR}/libautoConfigVersion.cmake
        DESTINATION lib/cmake/libauto)

foreach(module ${modules})
  configure_file(cmake/${module}.pc.in ${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION lib/pkgconfig)
endforeach()
