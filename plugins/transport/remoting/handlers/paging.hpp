// The lists of all topics and all groups. Old clients take them whole, and new ones in pages.
#pragma once

#include <algorithm>
#include <keel/services/inspecting.hpp>
#include <limits>

#include "common/limits.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {

struct PageFields {
  std::string_view first;
  std::string_view count;
  std::string_view total;
  std::string_view table;
};

template <typename Config>
using WriteEntry = void (*)(JsonWriter&, std::string_view, const Config&);

template <typename Config>
Status answer_page(const Responder& to, const PageFields& names, const Page<Config>& page,
                   WriteEntry<Config> write) {
  std::string body;
  JsonWriter json{body};
  // A client starts again if the version changes between two pages.
  json.begin_object().key("dataVersion").begin_object().member("counter", page.total);
  json.member("stateVersion", 0).member("timestamp", to.site.started).end_object();
  json.key(names.table).begin_object();
  for (const auto& [name, config] : page.entries) {
    write(json.key(name).begin_object(), name, config);
    json.end_object();
  }
  json.end_object().end_object();
  if (Status fits = check_reply_size(body); !fits) return fits;
  to.reply().field(names.total, page.total).finish(body);
  return {};
}

template <typename Config>
Status reply_with_page(Call& call, const PageFields& names,
                       void (Inspecting::*list)(const Caller&, std::size_t, std::size_t,
                                                Done<Result<Page<Config>>>),
                       WriteEntry<Config> write) {
  const auto first = call.read.optional<std::size_t>(names.first);
  const auto wanted = call.read.optional<std::size_t>(names.count).value_or(max_page_entries);
  if (!call.read.ok()) return call.read.error();
  (call.broker().inspecting.*list)(
      call.caller(), first.value_or(0),
      first ? std::min(wanted, max_page_entries) : std::numeric_limits<std::size_t>::max(),
      call.on_value([names, write](const Responder& to, const Page<Config>& page) {
        return answer_page(to, names, page, write);
      }));
  return {};
}

}  // namespace keel::remoting
