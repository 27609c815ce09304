// libFuzzer's entry. KEEL_FUZZ_TARGET names the target, and the first argument is its corpus.

#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace {
void (*run_target)(std::string_view) = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's choice.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const char* const name = std::getenv("KEEL_FUZZ_TARGET");
  for (const keel::fuzz::Target& target : keel::fuzz::all_targets()) {
    if (name == nullptr || std::string_view{name} != target.name) continue;
    run_target = target.run;
    if (*count < 2 || !std::filesystem::is_directory((*arguments)[1])) break;
    for (int number = 0; const std::string& sample : target.samples()) {
      keel::test::write_file(std::filesystem::path{(*arguments)[1]} / std::to_string(++number),
                             sample);
    }
  }
  keel::fuzz::require(run_target != nullptr, "set KEEL_FUZZ_TARGET to a target's name");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  run_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
