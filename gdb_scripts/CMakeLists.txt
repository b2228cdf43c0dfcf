# The GDB commands.

add_scripts(autogc_gdb lib/autogc/gdb ${CMAKE_CURRENT_SOURCE_DIR}/autogc_gdb.py
            ${CMAKE_CURRENT_SOURCE_DIR}/autogc_commands.py
            ${CMAKE_CURRENT_SOURCE_DIR}/autogc_signals.py)
add_dependencies(autogc_gdb autogc_python)
