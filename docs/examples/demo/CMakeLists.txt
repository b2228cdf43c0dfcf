# The leaking program of docs/first-leak.md, and the target `demo`: all that run.sh needs.

add_executable(demo_editor editor.cpp)
target_link_libraries(demo_editor PRIVATE auto)
target_compile_options(demo_editor PRIVATE -O0 -g)
keep_own_source_paths(demo_editor)
set_target_properties(demo_editor PROPERTIES OUTPUT_NAME editor
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/demo)

add_custom_target(demo DEPENDS demo_editor autogc autogc_lldb autogc_gdb)
