// A closed connection is not freed, though no pointer to it is left.
#include <unistd.h>

#include <cstdint>
#include <thread>

#include "autogc/autogc.h"

struct Connection {
  char buffer[16384];
};

struct Event {
  const char* what;
  std::uint64_t connection_id;
};

struct Journal {
  autogc::Array<Event> events;
};

autogc::Root<Journal> g_journal;
autogc::Weak<Connection> g_last_connection;

void record(const char* what, const Connection* connection) {
  g_journal->events.push_back({what, reinterpret_cast<std::uint64_t>(connection)});
}

void serve() {
  Connection* connection = autogc::make<Connection>();
  g_last_connection = connection;
  record("closed", connection);
}

void idle() { usleep(1000); }

int main() {
  g_journal = autogc::make<Journal>();
  std::thread(serve).join();
  idle();
}
