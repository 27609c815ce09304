#pragma once

#include <cstdlib>
#include <random>
#include <string>

namespace keel::test {

/// How many seeds a randomized test tries: KEEL_SEEDS, or else its own short count.
inline unsigned seed_count(unsigned usual) {
  const char* given = std::getenv("KEEL_SEEDS");
  return given == nullptr ? usual : static_cast<unsigned>(std::stoul(given));
}

/// Unlike the standard distributions, it gives the same numbers with every library.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  template <typename Number>
  Number below(Number limit) {
    return static_cast<Number>(engine_() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(int odds) { return below(odds) == 0; }
  auto& pick(auto& choices) { return *std::next(choices.begin(), below(choices.size())); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace keel::test
