#include "check/plans.hpp"

#include "broker/settings.hpp"

namespace keel::check {
namespace {

kernel::Settings settings_from(std::span<const keel_setting> declared,
                               const std::vector<std::string>& assignments) {
  kernel::ConfigValue table;
  for (const std::string& one : assignments)
    conformance::require(kernel::override_config(table, one));
  return conformance::value_of(kernel::Settings::read(declared, table, "check"));
}

}  // namespace

node::PlannedPlugin plan_shipped(std::string_view title) {
  using conformance::value_of;
  const kernel::PluginId id = value_of(kernel::PluginId::parse(title));
  const auto path = kernel::PluginPath::within(kernel::installation_prefix().parent_path());
  const std::shared_ptr<const kernel::Plugin> plugin =
      value_of(kernel::Plugin::load(value_of(path.find(id)), id));
  return {plugin, settings_from(plugin->settings(), {}), "keel plugin check"};
}

std::vector<std::string> listening_settings(const PluginUnderTest& subject) {
  const kernel::Settings given = conformance::value_of(subject.read_settings());
  std::vector<std::string> names;
  for (const keel_setting& setting : subject.plugin().settings()) {
    const std::string name = setting.name;
    if (setting.type == KEEL_SETTING_ADDRESS && name.find("listen") != std::string::npos &&
        given.text(name))
      names.push_back(name);
  }
  return names;
}

std::vector<std::string> listening_on(const PluginUnderTest& subject,
                                      std::span<const std::string> addresses) {
  std::vector<std::string> assignments = listening_settings(subject);
  for (std::size_t i = 0; i < assignments.size(); ++i)
    assignments[i] += "=" + (i < addresses.size() ? addresses[i] : "127.0.0.1:0");
  return assignments;
}

node::PlannedPlugin plan_subject(const PluginUnderTest& subject,
                                 std::span<const std::string> addresses,
                                 std::vector<std::string> imposed) {
  for (std::string& one : listening_on(subject, addresses)) imposed.push_back(std::move(one));
  return {subject.shared_plugin(), conformance::value_of(subject.read_settings(std::move(imposed))),
          "keel plugin check"};
}

node::Plan plan_node(std::vector<node::PlannedPlugin> plugins, const std::string& name) {
  node::Plan plan{
      .log = settings_from(kernel::log_settings(), {"file=/dev/null"}),
      .broker = settings_from(broker::broker_settings(), {"cluster=keel-check", "name=" + name}),
      .plugins = std::move(plugins)};
  if (plan.is_broker()) {
    plan.topics.push_back(
        {std::string{checked_topic}, settings_from(broker::topic_settings(), {"queues=1"})});
  }
  return plan;
}

}  // namespace keel::check
