// Calls an interceptor through its C table, as a broker does.
#pragma once

#include <keel/interceptor.h>

#include <functional>
#include <keel/conformance/calls.hpp>
#include <keel/conformance/sample.hpp>
#include <keel/host.hpp>
#include <keel/names.hpp>
#include <memory>
#include <string>

namespace keel::conformance {

struct SampleSend {
  /// Only its properties, body and topic are used.
  Sample message = {};
  std::string user = {};
  std::string address = "127.0.0.1";
  std::uint32_t batch_index = 0;
};

/// What an interceptor has made of a send.
struct Interception {
  /// ACCEPT, REFUSE or SLOW_DOWN.
  keel_admission admission = KEEL_ADMISSION_ACCEPT;
  /// Empty if it was accepted.
  std::string reason = {};
  /// With the interceptor's edits, if it was accepted.
  decltype(Sample::properties) properties = {};

  bool is_accepted() const { return admission == KEEL_ADMISSION_ACCEPT; }
};

/// Chooses where a text lies while the plugin sees it.
using Lend = std::function<std::string_view(std::string_view)>;

/// Ownership: it owns one instance of the interceptor. The host must outlive it.
class InterceptorDriver {
 public:
  static Result<InterceptorDriver> create(const keel_plugin& plugin, Host host) {
    const auto& table = *static_cast<const keel_interceptor*>(plugin.table);
    keel_error error{};
    void* const instance = call_entry("create", table.create, &host.table(), &error);
    if (instance == nullptr) return Error{Cause::invalid_argument, reason_of("create", error)};
    return InterceptorDriver{table, instance};
  }

  /// An error means that the interceptor has failed, which is not the same as a refusal.
  Result<Interception> intercept(const SampleSend& sample,
                                 const Lend& lend = std::identity{}) const {
    Call call{sample, lend};
    std::size_t size = sample.message.body ? sample.message.body->size() : 0;
    for (const auto& [name, value] : sample.message.properties)
      size += name.size() + value.size() + 2;
    const keel_send send{.struct_size = sizeof(keel_send),
                         .self = &call,
                         .topic = to_bytes(lend(sample.message.topic)),
                         .user = to_bytes(lend(sample.user)),
                         .size = size,
                         .batch_index = sample.batch_index,
                         .address = Call::address,
                         .property = Call::property,
                         .next_property = Call::next_property,
                         .body = Call::body,
                         .set_property = Call::set_property};
    keel_error error;
    error.text[0] = '\0';
    const keel_admission admission =
        call_entry("intercept", table_->intercept, instance_.get(), &send, &error);
    if (admission == KEEL_ADMISSION_ACCEPT)
      return Interception{.properties = std::move(call.edited)};
    if (admission == KEEL_ADMISSION_FAILED)
      return Error{Cause::internal, reason_of("intercept", error)};
    if (admission != KEEL_ADMISSION_REFUSE && admission != KEEL_ADMISSION_SLOW_DOWN) {
      throw std::runtime_error("intercept returned " + std::to_string(admission) +
                               ", which is no keel_admission");
    }
    if (error.text[0] == '\0')
      throw std::runtime_error("intercept refused a send, and gave the producer no reason");
    return Interception{admission, reason_of("intercept", error), sample.message.properties};
  }

 private:
  /// What stands behind a keel_send.
  struct Call {
    static Call& of(void* self) { return *static_cast<Call*>(self); }
    static void* message_of(void* self) { return const_cast<Sample*>(&of(self).sample.message); }

    static int lent(void* self, int found, keel_bytes* bytes) {
      if (found != 0) *bytes = to_bytes(of(self).lend(to_view(*bytes)));
      return found;
    }

    static keel_bytes address(void* self) {
      return to_bytes(of(self).lend(of(self).sample.address));
    }

    // In a broker too, a property with an empty value counts as missing.
    static int property(void* self, keel_bytes name, keel_bytes* value) {
      SampleAccess::property(message_of(self), name, value);
      return lent(self, value->size == 0 ? 0 : 1, value);
    }

    static int next_property(void* self, std::size_t* cursor, keel_bytes* name, keel_bytes* value) {
      const int found = SampleAccess::next_property(message_of(self), cursor, name, value);
      return lent(self, lent(self, found, name), value);
    }

    static int body(void* self, keel_bytes* body) {
      return lent(self, SampleAccess::body(message_of(self), body), body);
    }

    static int set_property(void* self, keel_bytes given_name, keel_bytes given_value) {
      const std::string name{to_view(given_name)};
      const std::string value{to_view(given_value)};
      const bool is_fixed = name == keel::property::unique_key ||
                            name == keel::property::transactional ||
                            name == keel::property::producer_group;
      if (name.empty() || is_fixed || (name + value).find_first_of("\1\2") != std::string::npos)
        return 0;
      of(self).edited.erase(name);
      if (!value.empty()) of(self).edited.emplace(name, value);
      return 1;
    }

    const SampleSend& sample;
    const Lend& lend;
    decltype(Sample::properties) edited = sample.message.properties;
  };

  InterceptorDriver(const keel_interceptor& table, void* instance)
      : table_(&table), instance_(instance, table.destroy) {}

  const keel_interceptor* table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

}  // namespace keel::conformance
