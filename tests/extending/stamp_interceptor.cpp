// Adds its name to the property "trail", and says who has sent the message. It refuses some bodies.
// Under the name "quick" it declares a bounded cost.

#include <keel/interceptor.hpp>
#include <string>

namespace {

struct Stamp {
  static constexpr bool has_bounded_cost = std::string_view{NAME} == "quick";

  static keel::Result<Stamp> create(keel::Host /*host*/) { return Stamp{}; }

  static keel::Status intercept(const keel::Send& send) {
    if (send.body() == "bad") return keel::refuse_send("it is bad");
    if (send.body() == "early") return keel::slow_down("it is early");
    const std::string trail = std::string{send.property("trail").value_or("")} + NAME + ".";
    const std::string sender = std::string{send.user()} + "@" + std::string{send.address()};
    keel::Status edited = send.set_property("trail", trail);
    if (edited) edited = send.set_property("sender", sender);
    return edited ? send.set_property("private", "") : edited;
  }
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::interceptor_plugin<Stamp>({.name = NAME, .version = "1", .summary = "For tests."});
}
