#pragma once

#include "broker/log/broker_log.hpp"
#include "routing/name_settings.hpp"

namespace keel::broker {

/// Fills the name server's settings from the log. A leader writes their changes to it from now on.
inline void restore_from_log(routing::NameSettingsTable& settings, BrokerLog& log) {
  routing::NameSettingsTable::Sections sections;
  {
    const auto state = log.read();
    for (const auto& [name, value] : state->name_settings)
      sections[name.first][name.second] = value;
  }
  if (!log.is_open()) return settings.restore(std::move(sections), nullptr);
  settings.restore(std::move(sections), [&log](auto section, auto key, auto value) {
    return log.write([&](Writer& writer) {
      const NamePair name{std::string{section}, std::string{key}};
      if (value.empty()) {
        writer.erase(writer.state().name_settings, name);
      } else {
        writer.put(writer.state().name_settings, name, std::string{value});
      }
      return Status{};
    });
  });
}

}  // namespace keel::broker
