#include "broker/log/confirmations.hpp"

namespace keel::broker {

void Confirmations::await(Epoch epoch, Commits::Done done) {
  Commits::Point point{epoch};
  // The write lock keeps a truncation from coming between reading the end and syncing up to it.
  Status asked = log_.write([&](Writer& writer) {
    point.end = writer.end();
    if (point.end > commits_.end()) commits_.appended(point.end, /*awaited=*/true);
    return Status{};
  });
  if (!asked) return done(std::move(asked));
  commits_.when_confirmed(point, std::move(done));
}

}  // namespace keel::broker
