# The GDB commands.

add_scripts(autogc_gdb lib/autogc/gdb ${CMAKE_CURRENT_SOURCE_DIR}/autogc_gdb.py
            ${CMAKE_CURRENT_SOURCE_DIR}/autogc_commands.py
            ${CMAKE_CURRENT_SOURCE_DIR}/autogc_printers.py
            ${CMAKE_CURRENT_SOURCE_DIR}/autogc_signals.py)
add_dependencies(autogc_gdb autogc_python)

# GDB looks for a library's script beside the library, and below its own auto-load folder. By
# default it trusts only the auto-load folder, so under /usr the script goes there. That also keeps
# the script away from ldconfig, which would take it for a library.
if(TARGET auto)
  set(auto_load_script ${PROJECT_BINARY_DIR}/lib/$<TARGET_FILE_NAME:auto>-gdb.py)
  file(GENERATE OUTPUT ${auto_load_script} INPUT ${CMAKE_CURRENT_SOURCE_DIR}/auto_load.py)
  install(CODE "
    set(folder \"\${CMAKE_INSTALL_PREFIX}/lib\")
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
      set(folder /usr/share/gdb/auto-load/usr/lib)
    endif()
    file(INSTALL \"${auto_load_script}\" DESTINATION \"\${folder}\")")
endif()
