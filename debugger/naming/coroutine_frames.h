// The type of a coroutine's frame, with its variables under the names that the program gave them.
// GCC and Clang both start a frame with the addresses of its resume and destroy functions.
#pragma once

#include "debugger/symbols/types.h"

namespace inspector {

// Null unless `destroy` is the start of a coroutine's destroy function. Without debug info, the
// frame has a name but no size or fields. Its size may leave out what follows its last known
// variable.
const Type* coroutine_frame(Types& types, Address destroy);

}  // namespace inspector
