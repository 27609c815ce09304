// Checks an archive plugin against <keel/archive.hpp>.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <keel/archive.hpp>
#include <keel/conformance/calls.hpp>
#include <memory>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace keel::conformance {

/// Gives a new instance on each call, always with the same settings.
using CreateArchive = std::function<Result<std::unique_ptr<Archive>>()>;

/// An archive, and a part of its names that nobody else uses. The archive may hold a broker's
/// objects, so only that part is written to, and it is emptied at the end.
struct ArchiveScratch {
  explicit ArchiveScratch(const CreateArchive& create) : archive(value_of(create())) {}
  ArchiveScratch(const ArchiveScratch&) = delete;
  ArchiveScratch& operator=(const ArchiveScratch&) = delete;
  ~ArchiveScratch() {
    std::vector<std::string> names;
    std::ignore = archive->list(base, [&](const ListedObject& object) {
      if (object.name.starts_with(base)) names.emplace_back(object.name);
    });
    for (const std::string& name : names) std::ignore = archive->remove(name);
  }

  std::unique_ptr<Archive> archive;
  const std::string base = "keel-check/" + std::to_string(std::random_device{}()) + "/";
};

class ArchiveConformance : public testing::TestWithParam<CreateArchive>, protected ArchiveScratch {
 protected:
  ArchiveConformance() : ArchiveScratch(GetParam()) {}
};

}  // namespace keel::conformance
