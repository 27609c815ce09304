#include "support/files.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace keel::test {

std::string read_file(const std::filesystem::path& file) {
  const std::ifstream stream{file, std::ios::binary};
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& file, std::string_view text) {
  std::ofstream stream{file, std::ios::binary};
  if (!(stream << text).flush()) throw std::runtime_error("cannot write " + file.string());
}

}  // namespace keel::test
