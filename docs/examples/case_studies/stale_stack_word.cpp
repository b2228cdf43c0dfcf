// A splash screen is shown once, at the start, and stays in memory for good.
#include <unistd.h>

#include <cstdio>

#include "autogc/autogc.h"

struct Image {
  char pixels[1 << 20];
};

autogc::Weak<Image> g_splash;

Image* load_splash() {
  Image* image = autogc::make<Image>();
  g_splash = image;
  return image;
}

void idle() { usleep(1000); }

void run(bool quiet) {
  if (!quiet) {
    Image* splash = load_splash();
    std::printf("showing %zu pixels\n", sizeof(splash->pixels));
  }
  autogc::collect();
  idle();
}

int main(int argc, char**) { run(argc > 1); }
