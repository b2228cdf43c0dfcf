// Names the words that point into the heap's free pages, and measures how they cut those pages up.
#pragma once

#include "debugger/analysis/memory_account.h"
#include "debugger/heap/page_use.h"

namespace inspector {

FalsePointers explain_false_pointers(View& view, const PageUse& use);

}  // namespace inspector
