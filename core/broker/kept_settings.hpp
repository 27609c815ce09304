#pragma once

#include "broker/log/ledger.hpp"
#include "routing/name_settings.hpp"

namespace keel::broker {

/// Fills the name server's settings from the log. A leader writes their changes to it from now on.
inline void restore_from_log(routing::NameSettingsTable& settings, Ledger& ledger) {
  routing::NameSettingsTable::Sections sections;
  {
    const auto state = ledger.read();
    for (const auto& [name, value] : state->name_settings)
      sections[name.first][name.second] = value;
  }
  if (!ledger.is_open()) return settings.restore(std::move(sections), nullptr);
  settings.restore(std::move(sections), [&ledger](auto section, auto key, auto value) {
    return ledger.write([&](Writer& writer) {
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
