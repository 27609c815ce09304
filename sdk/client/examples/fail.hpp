#pragma once

#include <iostream>
#include <keel/result.hpp>

inline int fail(const keel::Error& error) {
  std::cerr << error.message << '\n';
  return 1;
}
