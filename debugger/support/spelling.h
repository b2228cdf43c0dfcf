// Suggests what a misspelt key or name was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace inspector {

// "; did you mean 'editor::Document'?", to end a message with; empty if nothing is close.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates);

}  // namespace inspector
