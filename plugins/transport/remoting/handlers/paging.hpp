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

struct WrittenPage {
  std::size_t total = 0;
  std::string body;
};

template <typename ListPage, typename Config>
Result<WrittenPage> write_page(const Page<Config>& page, TimeMs started, WriteEntry<Config> write) {
  std::string body;
  JsonWriter json{body};
  // A client starts again if the version changes between two pages.
  json.begin_object().key("dataVersion").begin_object().member("counter", page.total);
  json.member("stateVersion", 0).member("timestamp", started).end_object();
  json.key(ListPage::table).begin_object();
  for (const auto& [name, config] : page.entries) {
    write(json.key(name).begin_object(), name, config);
    json.end_object();
  }
  json.end_object().end_object();
  if (Status fits = check_reply_size(body); !fits) return fits.error();
  return WrittenPage{page.total, std::move(body)};
}

template <typename ListPage, typename Config>
Status reply_with_page(Call& call, const ListPage& request,
                       void (Inspecting::*list)(const Caller&, std::size_t, std::size_t,
                                                Done<Result<Page<Config>>>),
                       WriteEntry<Config> write) {
  const auto answer = call.on_value([](const Responder& to, const WrittenPage& page) {
    return to.reply_with(typename ListPage::Reply{page.total, page.body});
  });
  // The list may be long, so the worker that makes it also writes it.
  (call.broker().inspecting.*list)(
      call.caller(), request.first.value_or(0),
      request.first ? std::min<std::size_t>(request.count, max_page_entries)
                    : std::numeric_limits<std::size_t>::max(),
      [answer, write, started = call.context.started](const Result<Page<Config>>& page) {
        answer(page ? write_page<ListPage>(*page, started, write) : page.error());
      });
  return {};
}

}  // namespace keel::remoting
