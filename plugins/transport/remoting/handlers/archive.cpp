// Keel's own requests that report on the archive and adopt it.

#include "remoting/requests/archive.hpp"

#include <keel/services/inspecting.hpp>

#include "common/services/backlogs.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status archive_state(Call& call) {
  const Result<Vitals> vitals = call.broker().inspecting.vitals(call.caller());
  if (!vitals) return vitals.error();
  const ArchiveState state = vitals->archive.value_or(ArchiveState{});
  const std::vector<std::string_view> damage{state.damage.begin(), state.damage.end()};
  return reply_with_json(
      call, requests::ArchiveStateReply{
                vitals->archive.has_value(), vitals->log_retention_ms.value_or(-1), state.location,
                state.objects, state.bytes, state.inherited_bytes, state.waiting_bytes,
                state.waiting_ms, state.longest_call_ms, state.fault, damage});
}

Status adopt_archive(Call& call) {
  const auto answer = [](const Responder& to, const std::uint64_t& inherited_bytes) {
    return to.reply_with(requests::AdoptArchiveReply{inherited_bytes});
  };
  call.broker().backlogs.adopt_archive(call.caller(), call.on_value(answer));
  return {};
}

}  // namespace

void add_archive_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::keel_archive_state, archive_state);
  dispatcher.on(RequestCode::keel_adopt_archive, adopt_archive);
}

}  // namespace keel::remoting
