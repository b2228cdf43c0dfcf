/* Objects of the GNU Objective-C runtime in Boehm GC's heap. */
#include <gc.h>
#include <objc/Object.h>
#include <objc/runtime.h>

#include "tests/programs/stop_here.h"

@interface Item : Object {
 @public
  id earlier;
}
@end
@implementation Item
@end

@interface Message : Item {
 @public
  char* body;
}
@end
@implementation Message
@end

@interface Draft : Item
@end
@implementation Draft
@end

id g_inbox;

int main(void) {
  GC_INIT();
  Class kind = objc_getClass("Message");
  for (int i = 0; i < 1000; ++i) {
    Message* message = GC_MALLOC(class_getInstanceSize(kind));
    *(Class*)message = kind;
    message->body = GC_MALLOC_ATOMIC(500);
    message->earlier = g_inbox;
    g_inbox = message;
    if (i == 0) tell("first", message);
  }
  stop_here();
}
