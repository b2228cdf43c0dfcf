// Holds one block through each pointer class of the C++ API.
#include <autogc/autogc.h>

#include "tests/programs/stop_here.h"

struct Item {
  long number = 0;
};

struct Holder {
  autogc::Member<Item> member;
  autogc::Weak<Item> weak;
  autogc::Weak<Item> empty;
};

using ItemRoot = autogc::Root<Item>;

Holder* g_holder;
ItemRoot g_root;
autogc::Weak<Item> g_weak;

void look_at([[maybe_unused]] const autogc::Member<Item>& member) { stop_here(); }

int main() {
  g_holder = autogc::make<Holder>();
  g_root = autogc::make<Item>();
  g_holder->member = g_root;
  g_holder->weak = g_root;
  g_weak = g_root;
  tell("holder", g_holder);
  tell("item", g_root);
  look_at(g_holder->member);
  return 0;
}
