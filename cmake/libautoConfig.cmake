# find_package(libauto) gives libauto::auto, libauto::static and libauto::inspect.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/libautoTargets.cmake)
