cmake_minimum_required(VERSION 3.22)
project(editor CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(libauto REQUIRED)
add_executable(editor editor.cpp)
target_link_libraries(editor PRIVATE libauto::auto)
