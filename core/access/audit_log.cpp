#include "access/audit_log.hpp"

#include <array>
#include <vector>

namespace keel::access {
namespace {

constexpr TimeMs audit_period_ms = 10'000;
constexpr int max_lines_per_period = 200;
/// So that one client that keeps trying does not hide the others.
constexpr int max_lines_per_client = 20;
constexpr std::size_t max_field_bytes = 1'024;

using Field = AuditFields::value_type;

std::string_view outcome_word(const Status& outcome) {
  if (outcome) return "done";
  // Such a change is in force, though a failover can undo it.
  if (outcome.error().cause == Cause::unconfirmed) return "unconfirmed";
  return outcome.error().cause == Cause::forbidden ? "refused" : "failed";
}

}  // namespace

void AuditLog::open(Host host, Write write) {
  output_.emplace(Output{
      host,
      host.counter("lines_left_out", "Refusals and failures that came too fast to be written."),
      std::move(write)});
}

void AuditLog::record(const AuditEntry& entry, const Status& outcome) {
  const bool is_limited = !outcome && outcome.error().cause != Cause::unconfirmed;
  if (!output_ || !admit(*output_, entry, is_limited)) return;
  std::vector<Field> fields{{"user", entry.user},
                            {"address", entry.address},
                            {"action", entry.action},
                            {"subject", entry.subject},
                            {"outcome", outcome_word(outcome)}};
  if (!outcome) fields.emplace_back("reason", outcome.error().message);
  if (!entry.via.empty()) fields.emplace_back("via", entry.via);
  for (auto& [name, value] : fields) value = value.substr(0, max_field_bytes);
  output_->write(fields);
}

bool AuditLog::admit(const Output& output, const AuditEntry& entry, bool is_limited) {
  const std::scoped_lock lock{mutex_};
  if (const TimeMs now = output.host.steady_ms(); now >= period_end_) {
    period_end_ = now + audit_period_ms;
    lines_ = 0;
    lines_by_client_.clear();
    if (left_out_ > 0) {
      const std::string count = std::to_string(std::exchange(left_out_, 0));
      output.write(std::to_array<Field>({{"action", "leave out refusals"}, {"count", count}}));
    }
  }
  if (!is_limited) return true;
  if (lines_ < max_lines_per_period) {
    int& own = lines_by_client_[{std::string{entry.address}, std::string{entry.user}}];
    if (own < max_lines_per_client) {
      ++own;
      ++lines_;
      return true;
    }
  }
  ++left_out_;
  output.left_out.add();
  return false;
}

}  // namespace keel::access
