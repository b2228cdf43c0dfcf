// --dot and --svg, for the answers that can be drawn.
#pragma once

#include "debugger/commands/command.h"
#include "debugger/render/diagram.h"

namespace inspector {

class DrawableResult : public Result {
 public:
  virtual void draw(Diagram& diagram) const = 0;
};

// `options`, and the two.
std::vector<Option> with_drawing_options(std::vector<Option> options);

// Writes the SVG file if one is asked for. With --dot, the answer's text becomes the DOT.
std::unique_ptr<Result> draw_if_asked(const Request& request,
                                      std::unique_ptr<DrawableResult> answer);

}  // namespace inspector
