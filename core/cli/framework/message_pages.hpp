// The options of a command that lists messages, and the reading of its pages.
#pragma once

#include <fmt/core.h>

#include <keel/function_ref.hpp>

#include "admin/message_page.hpp"
#include "cli/framework/grammar.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {

inline std::vector<Option> with_paging_options(std::vector<Option> own, admin::Paging& paging) {
  own.push_back({"--count", "N", "List at most this many messages. Default: 100",
                 number(paging.count, 1, 100'000)});
  own.push_back({"--after", "MARK", "List the next page. The previous page prints the MARK to give",
                 text(paging.after)});
  own.push_back({"--newest", "", "Start with the newest message instead of the oldest",
                 flag(paging.newest_first)});
  return own;
}

/// Reads pages until it has `paging.count` messages, and says how to get any that follow.
inline Result<std::vector<admin::Preview>> read_pages(
    admin::Paging& paging, FunctionRef<Result<admin::MessagePage>()> read_page) {
  std::vector<admin::Preview> messages;
  do {
    Result<admin::MessagePage> page = read_page();
    if (!page) return page.error();
    std::ranges::move(page->messages, std::back_inserter(messages));
    paging.count -= static_cast<std::int32_t>(page->messages.size());
    paging.after = page->next;
    if (!page->warning.empty()) print_error(page->warning);
  } while (paging.count > 0 && !paging.after.empty());
  if (!paging.after.empty()) {
    print_error(fmt::format("these are the {} {}. For the next ones, add --after {}",
                            paging.newest_first ? "newest" : "oldest", messages.size(),
                            paging.after));
  }
  return messages;
}

}  // namespace keel::cli
