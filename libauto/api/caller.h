// Where the program called an entry point from, for the logs.
#pragma once

#include "libauto/os/memory.h"

// A macro, since it must be evaluated in the entry point itself.
#define CALLER libauto::address_of(__builtin_return_address(0))
