// What the lists of messages and of dead letters have in common.
#pragma once

#include "admin/message_page.hpp"
#include "http/api/operation.hpp"

namespace keel::http {

extern const Shape message_shape;

/// Those that `paging_of` and `filter_of` read, after `own`.
std::vector<Parameter> with_message_list_parameters(std::vector<Parameter> own);

admin::Paging paging_of(const Arguments& given);
client::Filter filter_of(const Arguments& given);

/// For `Operation::is_large`.
bool has_large_previews(const Arguments& given);

/// Sets the headers that every such list has, and gives the rows.
Result<Json> answer_with_page(Call& call, const Result<admin::MessagePage>& page);

}  // namespace keel::http
