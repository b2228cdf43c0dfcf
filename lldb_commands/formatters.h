// Makes LLDB show Member, Root, Weak and Array as what they hold. It needs no Python.
#pragma once

#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBValue.h>

namespace inspector {

void add_formatters(lldb::SBDebugger& debugger);

// The plain pointer in a Member, a Root or a Weak, or to an Array's elements. Any other value comes
// back as it is.
lldb::SBValue pointer_in(lldb::SBValue value);
// Whether it is a Member, a Root or a Weak.
bool is_our_pointer(lldb::SBValue value);

}  // namespace inspector
