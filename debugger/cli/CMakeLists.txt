# The autogc program.

# The heap commands of the shell. The Python package has them too, to run them with a plug-in.
add_library(inspector_shell STATIC inspect.cpp terminal.cpp)
target_link_libraries(inspector_shell PUBLIC inspector_commands)
set_target_properties(inspector_shell PROPERTIES CXX_VISIBILITY_PRESET hidden)
optimise_lightly(inspector_shell)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(inspect|terminal)\\.cpp$")
add_executable(autogc ${sources})
target_link_libraries(autogc PRIVATE inspector_shell)
target_compile_definitions(autogc PRIVATE AUTOGC_VERSION="${PROJECT_VERSION}")
set_source_files_properties(in_python.cpp PROPERTIES
  COMPILE_DEFINITIONS AUTOGC_PYTHON="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
precompile_common_headers(autogc <fmt/core.h>)
optimise_lightly(autogc)
install(TARGETS autogc RUNTIME DESTINATION bin)

# The program writes its own manual page and completion script, so they cannot fall behind it.
function(install_output_of_autogc folder name)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  install(CODE "
    file(MAKE_DIRECTORY \"${CMAKE_CURRENT_BINARY_DIR}/generated\")
    execute_process(COMMAND \"$<TARGET_FILE:autogc>\" ${ARGN} OUTPUT_FILE \"${file}\"
                    COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION ${folder})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  install_output_of_autogc(share/man/man1 autogc.1 man-page)
  install_output_of_autogc(share/bash-completion/completions autogc "completion bash")
endif()
