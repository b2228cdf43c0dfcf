// The process has 50 MiB, and the collected heap hardly any.
#include <map>
#include <vector>

#include "autogc/autogc.h"

struct Tile {
  std::vector<float> heights = std::vector<float>(std::size_t{256} * 256);
};

struct World {
  Tile* tile_at(int position) {
    autogc::Root<Tile>& tile = tiles[position];
    if (tile == nullptr) tile = autogc::make<Tile>();
    return tile;
  }

  std::map<int, autogc::Root<Tile>> tiles;
};

autogc::Root<World> g_world;

__attribute__((noinline)) void idle() { asm volatile("" ::: "memory"); }

int main() {
  g_world = autogc::make<World>();
  for (int position = 0; position < 200; ++position) g_world->tile_at(position)->heights[0] = 1;
  idle();
}
