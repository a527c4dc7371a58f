// The model file: named arrays with a format version and a checksum. See docs/model-file.md.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "edml/matrix.hpp"

namespace edml {

/// Thrown for a model file that is corrupt, truncated, or of an unsupported version.
struct ModelFileError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Named matrices and strings. A vector is stored as a 1 x n matrix, and a scalar as 1 x 1. Every
/// getter throws ModelFileError if its entry is missing or has another type or shape.
class Archive {
 public:
  using Entry = std::variant<std::string, Matrix<std::int32_t>, Matrix<std::int64_t>, Matrix<float>,
                             Matrix<double>>;
  /// A wildcard for a getter's expected `rows`, `cols` or `size`.
  static constexpr Index any = -1;
  static constexpr std::uint32_t version = 3;

  void put(const std::string& name, Entry entry) { entries_[name] = std::move(entry); }
  template <class T>
  void put_vector(const std::string& name, const std::vector<T>& values) {
    Matrix<T> row(1, std::ssize(values));
    std::copy(values.begin(), values.end(), row.data());
    put(name, std::move(row));
  }
  template <class T>
  void put_number(const std::string& name, T value) {
    put(name, Matrix<T>(1, 1, value));
  }

  bool has(const std::string& name) const { return entries_.contains(name); }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::string& text(const std::string& name) const { return get<std::string>(name); }

  template <class T>
  const Matrix<T>& matrix(const std::string& name, Index rows = any, Index cols = any) const {
    const auto& entry = get<Matrix<T>>(name);
    expect((rows == any || rows == entry.rows()) && (cols == any || cols == entry.cols()), name);
    return entry;
  }
  template <class T>
  std::vector<T> vector(const std::string& name, Index size = any) const {
    const auto values = matrix<T>(name, 1, size).values();
    return {values.begin(), values.end()};
  }
  template <class T>
  T number(const std::string& name) const {
    return matrix<T>(name, 1, 1)(0, 0);
  }

  /// Validates the entry `name`: throws ModelFileError unless `condition` is true.
  static void expect(bool condition, const std::string& name);

  std::string to_bytes() const;
  /// Allocates at most a small multiple of `bytes.size()`, whatever sizes the input declares.
  static Archive from_bytes(std::string_view bytes);
  /// Replaces `path` atomically: after a failure, an existing file is unchanged.
  void write(const std::filesystem::path& path) const;
  static Archive read(const std::filesystem::path& path);

 private:
  template <class T>
  const T& get(const std::string& name) const {
    const auto iterator = entries_.find(name);
    expect(iterator != entries_.end() && std::holds_alternative<T>(iterator->second), name);
    return std::get<T>(iterator->second);
  }

  std::map<std::string, Entry> entries_;
};

}  // namespace edml
