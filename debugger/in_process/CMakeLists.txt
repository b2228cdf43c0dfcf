# libauto_inspect.so: the inspector, called from inside the process that it inspects.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(auto_inspect SHARED ${sources})
target_link_libraries(auto_inspect PUBLIC auto PRIVATE inspector_commands)
precompile_common_headers(auto_inspect <fmt/core.h>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(auto_inspect PROPERTIES CXX_VISIBILITY_PRESET hidden
                      SOVERSION 1 INSTALL_RPATH $ORIGIN LINK_DEPENDS ${exports})
# Bound at load time: binding a call later takes the loader's lock, perhaps with the world stopped.
target_link_options(auto_inspect PRIVATE LINKER:--version-script=${exports} LINKER:-z,now)
# A program that wants it only for a debugger refers to nothing in it, and the linker would drop it.
set(own_file $<TARGET_LINKER_FILE:$<TARGET_NAME:auto_inspect>>)
target_link_options(auto_inspect INTERFACE
                    LINKER:--push-state,--no-as-needed,${own_file},--pop-state)
