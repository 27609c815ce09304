#include "support/broker_process.hpp"

#include <sstream>
#include <stdexcept>
#include <vector>

#include "support/files.hpp"

namespace keel::test {
namespace {

std::vector<std::string> serve_arguments(const TempDir& directory, std::string_view toml) {
  write_file(directory.path() / "keel.toml", toml);
  return {"serve", "-c", "keel.toml"};
}

}  // namespace

BrokerProcess::BrokerProcess(std::string_view toml, std::vector<std::string> environment)
    : process_(serve_arguments(directory_, toml), directory_.path(), std::move(environment)) {
  std::istringstream line{process_.read_line()};
  std::string word;
  if (!(line >> word) || word != "ready") {
    throw std::runtime_error("keel serve ended with code " + std::to_string(kill()) +
                             " instead of getting ready:\n" + log());
  }
  while (line >> word) {
    const std::size_t equals = word.find('=');
    addresses_.emplace(word.substr(0, equals), word.substr(equals + 1));
  }
}

const std::string& BrokerProcess::address(const std::string& endpoint) const {
  const auto found = addresses_.find(endpoint);
  if (found == addresses_.end()) throw std::runtime_error("the ready line lacks " + endpoint);
  return found->second;
}

std::uint16_t BrokerProcess::port(const std::string& endpoint) const {
  const std::string& text = address(endpoint);
  return static_cast<std::uint16_t>(std::stoi(text.substr(text.rfind(':') + 1)));
}

}  // namespace keel::test
