// Tells the tasks that expire and archive messages that their plans may be out of date.
#pragma once

#include "broker/log/writer.hpp"
#include "broker/state/topic_objects.hpp"

namespace keel::broker {

inline void note_early_removal(Writer& writer, TopicId topic) {
  if (is_archived(writer.state(), topic)) writer.add_to(StateCounter::archive_removals, 1);
}

inline void note_retention_change(Writer& writer, TopicId topic) {
  writer.add_to(StateCounter::retention_changes, 1);
  note_early_removal(writer, topic);
}

}  // namespace keel::broker
