// Writes what `verify` has found, for the command and for audits.
#pragma once

#include <string_view>

#include "debugger/analysis/verify.h"
#include "debugger/render/labels.h"

namespace inspector {

Text text_of(const Fault& fault);               // Names the slot, and says what is wrong with it.
std::string_view title_of(const Fault& fault);  // "missed barrier"
std::string_view fix_for(const Fault& fault);
void write_fields_of(JsonWriter& json, const Fault& fault);

}  // namespace inspector
