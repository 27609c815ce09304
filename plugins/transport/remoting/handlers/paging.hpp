// The lists of all topics and all groups. Old clients take them whole, and new ones in pages.
#pragma once

#include <algorithm>
#include <keel/services/inspecting.hpp>
#include <limits>

#include "common/limits.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {

template <typename Config>
using WriteEntry = void (*)(JsonWriter&, std::string_view, const Config&);

template <typename ListPage, typename Config>
Status answer_page(const Responder& to, const Page<Config>& page, WriteEntry<Config> write) {
  std::string body;
  JsonWriter json{body};
  // A client starts again if the version changes between two pages.
  json.begin_object().key("dataVersion").begin_object().member("counter", page.total);
  json.member("stateVersion", 0).member("timestamp", to.context.started).end_object();
  json.key(ListPage::table).begin_object();
  for (const auto& [name, config] : page.entries) {
    write(json.key(name).begin_object(), name, config);
    json.end_object();
  }
  json.end_object().end_object();
  if (Status fits = check_reply_size(body); !fits) return fits;
  return to.reply_with(typename ListPage::Reply{page.total, body});
}

template <typename ListPage, typename Config>
Status reply_with_page(Call& call, const ListPage& request,
                       void (Inspecting::*list)(const Caller&, std::size_t, std::size_t,
                                                Done<Result<Page<Config>>>),
                       WriteEntry<Config> write) {
  (call.broker().inspecting.*list)(
      call.caller(), request.first.value_or(0),
      request.first ? std::min<std::size_t>(request.count, max_page_entries)
                    : std::numeric_limits<std::size_t>::max(),
      call.on_value([write](const Responder& to, const Page<Config>& page) {
        return answer_page<ListPage>(to, page, write);
      }));
  return {};
}

}  // namespace keel::remoting
