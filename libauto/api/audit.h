// The library's side of an audited run. See format/audit_protocol.h.
#pragma once

namespace libauto {

bool is_audited();

}  // namespace libauto
