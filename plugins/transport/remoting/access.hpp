#pragma once

#include "dispatcher.hpp"

namespace keel::remoting {

/// Each finds out who sent the request, if that matters, and asks the guard about what it needs.
Status admit_to_broker(Call& call);
Status admit_to_name_server(Call& call);

}  // namespace keel::remoting
