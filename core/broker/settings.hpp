// The settings of [broker], [topics.NAME] and [groups.NAME].
#pragma once

#include <keel/plugin.h>

#include <span>

namespace keel::broker {

std::span<const keel_setting> broker_settings();
std::span<const keel_setting> topic_settings();
std::span<const keel_setting> group_settings();

}  // namespace keel::broker
