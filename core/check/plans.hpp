// Plans for the nodes that the checks run inside this process.
#pragma once

#include "check/plugin_under_test.hpp"
#include "node/plan.hpp"

namespace keel::check {

/// Such a node has this topic, with one queue.
inline constexpr std::string_view checked_topic = "orders";

/// A plugin of this installation, such as "storage.memory", with its default settings.
node::PlannedPlugin plan_shipped(std::string_view title);

/// The settings that say where it listens: addresses that have a value, and "listen" in their name.
std::vector<std::string> listening_settings(const PluginUnderTest& subject);

/// Gives those settings `addresses` in turn, and then free loopback ports, as KEY=VALUE.
std::vector<std::string> listening_on(const PluginUnderTest& subject,
                                      std::span<const std::string> addresses = {});

/// With the user's settings, overridden by `imposed`, and those by `listening_on`.
node::PlannedPlugin plan_subject(const PluginUnderTest& subject,
                                 std::span<const std::string> addresses = {},
                                 std::vector<std::string> imposed = {});

/// A node that has these plugins, and writes no log. Nodes are replicas of each other only if they
/// have the same `name`.
node::Plan plan_node(std::vector<node::PlannedPlugin> plugins, const std::string& name = "checked");

}  // namespace keel::check
