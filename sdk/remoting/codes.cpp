#include "remoting/codes.hpp"

#include <array>
#include <cstddef>

namespace keel::remoting {
namespace {

constexpr std::array<std::string_view, 14> language_names = {
    "JAVA",  "CPP",  "DOTNET", "PYTHON", "DELPHI", "ERLANG", "RUBY",
    "OTHER", "HTTP", "GO",     "PHP",    "OMS",    "RUST",   "NODE_JS"};

}  // namespace

std::string_view language_name(Language language) {
  const auto index = static_cast<std::size_t>(language);
  return index < language_names.size() ? language_names[index] : "OTHER";
}

Language language_named(std::string_view name) {
  for (std::size_t index = 0; index < language_names.size(); ++index) {
    if (language_names[index] == name) return static_cast<Language>(index);
  }
  return Language::other;
}

}  // namespace keel::remoting
