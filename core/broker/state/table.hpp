// The broker's state is a few ordered tables, and every change to it puts or erases one row.
//
// A change never depends on the row it replaces. That is why a snapshot can simply put every row
// again while other changes go on: replayed in order, the last word on each row is the right one.
#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "broker/state/codec.hpp"

namespace keel::broker {

/// Stored as: u8 table, u8 operation, u32 size, then the key and, for a put, the value.
struct Change {
  enum class Operation : std::uint8_t { put = 1, erase = 2 };

  std::uint8_t table = 0;
  Operation operation = Operation::put;
  std::string_view row;

  static Change read(ByteReader& in) {
    return {in.number<std::uint8_t>(), static_cast<Operation>(in.number<std::uint8_t>()),
            in.sized<std::uint32_t>()};
  }

  static void write(std::string& out, std::uint8_t table, Operation operation,
                    const auto&... parts) {
    encode(out, table);
    encode(out, operation);
    encode(out, std::uint32_t{0});
    const std::size_t start = out.size();
    (encode(out, parts), ...);
    store_big_endian<std::uint32_t>(&out[start - sizeof(std::uint32_t)],
                                    static_cast<std::uint32_t>(out.size() - start));
  }
};

template <typename Iterator>
struct Rows {
  Iterator first;
  Iterator last;

  Iterator begin() const { return first; }
  Iterator end() const { return last; }
  bool empty() const { return first == last; }
};

struct NoIndex {
  void add(const auto& /*key*/, const auto& /*value*/) {}
  void remove(const auto& /*key*/, const auto& /*value*/) {}
  void replace(const auto& /*key*/, const auto& /*before*/, const auto& /*after*/) {}
};

/// A B-tree, because a node for each row would triple the memory of the tables with small rows.
/// A pointer or an iterator lasts until the next change.
///
/// An `Index` is told of each row that comes and goes. It is never stored, since replay rebuilds
/// it.
template <std::uint8_t Number, typename K, typename V, typename Index = NoIndex>
class Table {
  using Map = absl::btree_map<K, V, std::less<>>;

 public:
  using Key = K;
  using Value = V;
  static constexpr std::uint8_t number = Number;

  const Value* find(const auto& key) const {
    const auto found = rows_.find(key);
    return found == rows_.end() ? nullptr : &found->second;
  }
  /// The default value if there is no such row.
  Value get(const Key& key) const {
    const Value* value = find(key);
    return value == nullptr ? Value{} : *value;
  }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  auto from(const Key& key) const { return rows_.lower_bound(key); }
  /// The rows from `first` up to but not including `last`.
  Rows<typename Map::const_iterator> between(const Key& first, const Key& last) const {
    return {from(first), from(last)};
  }
  std::size_t size() const { return rows_.size(); }
  const Index& index() const { return index_; }

  /// False if the change is malformed.
  bool apply(const Change& change) {
    ByteReader in{change.row};
    Key key{};
    decode(in, key);
    if (change.operation == Change::Operation::erase) {
      if (const auto row = rows_.find(key); row != rows_.end()) {
        index_.remove(row->first, row->second);
        rows_.erase(row);
      }
      return in.ok();
    }
    Value value{};
    decode(in, value);
    if constexpr (requires { value.is_sound(); }) {
      if (!value.is_sound()) return false;
    }
    const auto [row, is_new] = rows_.try_emplace(std::move(key));
    is_new ? index_.add(row->first, value) : index_.replace(row->first, row->second, value);
    row->second = std::move(value);
    return in.ok() && change.operation == Change::Operation::put;
  }

  /// Appends a put for each row from `cursor` on (empty: the first) until `out` has `enough` bytes,
  /// and moves the cursor. True once it has passed the last row.
  bool write_snapshot(std::string& cursor, std::string& out, std::size_t enough) const {
    ByteReader in{cursor};
    Key resume{};
    decode(in, resume);
    auto row = cursor.empty() ? begin() : from(resume);
    for (; row != end() && out.size() < enough; ++row) {
      Change::write(out, number, Change::Operation::put, row->first, row->second);
    }
    cursor.clear();
    if (row != end()) encode(cursor, row->first);
    return row == end();
  }

 private:
  Map rows_;
  [[no_unique_address]] Index index_;
};

}  // namespace keel::broker
