# The autogc program.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(autogc ${sources})
target_link_libraries(autogc PRIVATE inspector_commands)
target_compile_definitions(autogc PRIVATE AUTOGC_VERSION="${PROJECT_VERSION}")
install(TARGETS autogc RUNTIME DESTINATION bin)
