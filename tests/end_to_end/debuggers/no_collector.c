/* A program with no collector in it. */
#include "tests/programs/stop_here.h"

int main(void) {
  stop_here();
  return 0;
}
