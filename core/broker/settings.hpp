// The settings of [broker], [topics.NAME] and [groups.NAME].
#pragma once

#include <keel/plugin.h>

#include <keel/host.hpp>
#include <keel/services/catalog.hpp>
#include <span>

namespace keel::broker {

std::span<const keel_setting> broker_settings();
std::span<const keel_setting> topic_settings();
std::span<const keel_setting> group_settings();

TopicConfig read_topic_config(Host table);
GroupConfig read_group_config(Host table);

}  // namespace keel::broker
