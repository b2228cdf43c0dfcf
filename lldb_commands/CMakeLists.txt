# The LLDB plugin. It is not linked to liblldb: it takes the SB API from whichever LLDB loads it.

add_library(autogc_lldb MODULE expressions.cpp formatters.cpp lldb_debuggee.cpp plugin.cpp
            settings.cpp stop_signals.cpp watch_points.cpp write_counter.cpp)
target_include_directories(autogc_lldb SYSTEM PRIVATE ${LLDB_INCLUDE_DIR})
target_link_libraries(autogc_lldb PRIVATE inspector_front_end ${CMAKE_DL_LIBS})
optimise_lightly(autogc_lldb)
# LLDB unloads a plugin before it has destroyed the commands and summaries that point into it.
target_link_options(autogc_lldb PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
set_target_properties(autogc_lldb PROPERTIES CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/autogc)
install(TARGETS autogc_lldb LIBRARY DESTINATION lib/autogc)

add_scripts(autogc_lldb_scripts lib/autogc/lldb ${CMAKE_CURRENT_SOURCE_DIR}/autogc_children.py)
add_dependencies(autogc_lldb autogc_lldb_scripts)
