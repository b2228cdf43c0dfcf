# One static library a folder. A folder includes only the folders that it links.

function(add_inspector_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(inspector_${folder} STATIC ${sources})
  target_include_directories(inspector_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(inspector_${folder} PUBLIC ${ARGN})
  set_target_properties(inspector_${folder} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  precompile_common_headers(inspector_${folder} <fmt/core.h>)
endfunction()

add_inspector_library(support fmt::fmt Threads::Threads)
add_inspector_library(target inspector_support PkgConfig::ELFUTILS PkgConfig::ZSTD)
add_inspector_library(symbols inspector_target PkgConfig::LZMA ${CMAKE_DL_LIBS})
target_include_directories(inspector_symbols SYSTEM PRIVATE ${DEBUGINFOD_INCLUDE_DIR})
add_inspector_library(heap inspector_symbols)
add_inspector_library(graph inspector_heap)
add_inspector_library(runtimes inspector_graph)
add_inspector_library(naming inspector_runtimes)
add_inspector_library(snapshot inspector_naming)
add_inspector_library(analysis inspector_snapshot)
add_inspector_library(render inspector_analysis nlohmann_json::nlohmann_json)
add_inspector_library(export inspector_render)
add_inspector_library(audit inspector_render tomlplusplus::tomlplusplus)
add_inspector_library(commands inspector_audit inspector_export)
add_inspector_library(front_end inspector_commands)

# These touch every word of a heap: unoptimised, a debug build could not open a real one.
foreach(library inspector_heap inspector_graph)
  target_compile_options(${library} PRIVATE -O2)
endforeach()
foreach(folder target symbols render export audit commands front_end)
  optimise_lightly(inspector_${folder})
endforeach()
# The analyses go through every block, so only a sanitized build spares itself their optimisation.
target_compile_options(inspector_analysis PRIVATE $<$<CONFIG:RelWithDebInfo>:-g1>
                       $<$<CONFIG:Sanitize>:-O0>)
# Not the graph: it parses nothing, and its tests would take several times as long.
foreach(folder support target symbols heap runtimes naming snapshot analysis render export audit
               commands)
  guide_fuzzers_through(inspector_${folder})
endforeach()

add_subdirectory(audit)
add_subdirectory(cli)
add_subdirectory(boehm_exit)
add_subdirectory(in_process)
