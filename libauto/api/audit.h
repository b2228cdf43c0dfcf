// The library's side of an audited run. See format/audit_protocol.h.
#pragma once

namespace libauto {

// Makes exit() a checkpoint, ahead of the static destructors that are registered so far.
void arrange_audit_at_exit();

}  // namespace libauto
