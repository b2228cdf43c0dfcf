/* A library that needs no other, for unusual_roots.c to load into a namespace of its own. */
void* slots_global;
__thread void* slots_thread_variable;
