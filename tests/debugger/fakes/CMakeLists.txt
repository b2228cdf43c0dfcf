add_library(fake_heap STATIC fake_heap.cpp chain_heap.cpp)
target_link_libraries(fake_heap PUBLIC inspector_support)
target_compile_options(fake_heap PRIVATE -O2)
