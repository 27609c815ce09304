// Publishes a message only if a local change succeeds, even across a crash between the two.

#include <filesystem>
#include <keel/client/producer.hpp>

#include "fail.hpp"

int main() {
  using namespace keel::client;
  const auto check = [](const Received& message) {
    return std::filesystem::exists(message.body) ? Verdict::commit : Verdict::roll_back;
  };
  auto producer = Producer::create({.group = "folder-makers", .checker = check});
  if (!producer) return fail(producer.error());

  const auto transaction = producer->prepare({.topic = "folders", .body = "order-17"});
  if (!transaction) return fail(transaction.error());
  std::error_code failed;
  std::filesystem::create_directory("order-17", failed);
  const auto decided = failed ? producer->roll_back(*transaction) : producer->commit(*transaction);
  if (!decided) return fail(decided.error());
}
