# The Python package `autogc`: its native module, and a copy of its sources beside that.

set(package_dir ${PROJECT_BINARY_DIR}/lib/autogc/python/autogc)

# NO_EXTRAS: link-time optimisation would take longer than all the rest.
pybind11_add_module(autogc_native MODULE NO_EXTRAS native/bindings.cpp native/heap_queries.cpp
                    native/opened_heap.cpp native/plugins.cpp)
set_source_files_properties(native/bindings.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")
set_source_files_properties(native/plugins.cpp PROPERTIES COMPILE_OPTIONS "-O1;-g1")
target_link_libraries(autogc_native PRIVATE inspector_front_end inspector_shell)
target_link_options(autogc_native PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(autogc_native PRIVATE AUTOGC_VERSION="${PROJECT_VERSION}")
set_target_properties(autogc_native PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY ${package_dir})
install(TARGETS autogc_native LIBRARY DESTINATION lib/autogc/python/autogc)

file(GLOB scripts CONFIGURE_DEPENDS autogc/*.py autogc/*.pyi autogc/py.typed)
add_scripts(autogc_python lib/autogc/python/autogc ${scripts})
file(GLOB plugins CONFIGURE_DEPENDS autogc/runtimes/*.py)
add_scripts(autogc_plugins lib/autogc/python/autogc/runtimes ${plugins})
add_dependencies(autogc_python autogc_native autogc_plugins)

if(SKBUILD)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/autogc.pth "autogc.prefix/lib/autogc/python\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/autogc.pth DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
