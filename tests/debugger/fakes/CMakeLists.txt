add_library(fake_heap STATIC fake_heap.cpp)
target_link_libraries(fake_heap PUBLIC inspector_support)
