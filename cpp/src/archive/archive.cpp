#include "edml/archive.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "archive/file.hpp"
#include "edml/limits.hpp"

namespace edml {

namespace {

static_assert(std::endian::native == std::endian::little, "the model file is little-endian");

constexpr std::string_view magic = "EDMLMODL";

/// CRC-32 as in zip and PNG, by the slicing-by-8 algorithm.
std::uint32_t compute_crc32(std::string_view bytes) {
  static constexpr auto tables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> result = {};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t value = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ ((value & 1) * 0xEDB88320U);
        table[byte] = value;
      }
    }
    return result;
  }();
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][(word >> (8 * i)) & 255];
  }
  for (const char byte : bytes)
    crc = (crc >> 8) ^ tables[0][(crc ^ static_cast<unsigned char>(byte)) & 255];
  return ~crc;
}

template <class T>
void append_number(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_payload(std::string& bytes, const std::string& text) {
  append_number<std::uint64_t>(bytes, 1);
  append_number<std::uint64_t>(bytes, text.size());
  bytes += text;
}

template <class T>
void append_payload(std::string& bytes, const Matrix<T>& matrix) {
  append_number<std::uint64_t>(bytes, matrix.rows());
  append_number<std::uint64_t>(bytes, matrix.cols());
  bytes.append(reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof(T));
}

[[noreturn]] void throw_corrupt_file() {
  throw ModelFileError(
      "the model file is truncated or was altered; use an intact copy, or save the model again");
}

/// Sequential, bounds-checked reader. Reading past the end throws ModelFileError.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_(bytes) {}

  bool is_exhausted() const { return remaining_.empty(); }

  std::string_view read_bytes(std::uint64_t count) {
    if (count > remaining_.size()) throw_corrupt_file();
    const auto consumed = remaining_.substr(0, count);
    remaining_.remove_prefix(count);
    return consumed;
  }

  template <class T>
  T read_number() {
    T value;
    std::ranges::copy(read_bytes(sizeof value), reinterpret_cast<char*>(&value));
    return value;
  }

  Archive::Entry read_entry() {
    const auto type = read_number<std::uint8_t>();
    const auto rows = read_number<std::uint64_t>(), cols = read_number<std::uint64_t>();
    if (type == 0 && rows == 1) return std::string(read_bytes(cols));
    if (type == 1) return read_matrix<std::int32_t>(rows, cols);
    if (type == 2) return read_matrix<std::int64_t>(rows, cols);
    if (type == 3) return read_matrix<float>(rows, cols);
    if (type == 4) return read_matrix<double>(rows, cols);
    throw_corrupt_file();
  }

 private:
  template <class T>
  Matrix<T> read_matrix(std::uint64_t rows, std::uint64_t cols) {
    // If one dimension is 0, the payload size does not bound the other, so it is capped explicitly.
    const bool is_empty = rows == 0 || cols == 0;
    if (is_empty ? std::max(rows, cols) > limits::columns
                 : rows > remaining_.size() / sizeof(T) / cols)
      throw_corrupt_file();
    const auto payload = read_bytes(rows * cols * sizeof(T));
    Matrix<T> result(static_cast<Index>(rows), static_cast<Index>(cols));
    std::ranges::copy(payload, reinterpret_cast<char*>(result.data()));
    return result;
  }

  std::string_view remaining_;
};

void check_magic(std::string_view bytes) {
  if (!bytes.starts_with(magic)) {
    throw ModelFileError(
        "this is not an edml model file; supply a file written by `save` or `--save`");
  }
}

}  // namespace

void Archive::expect(bool condition, const std::string& name) {
  if (!condition) {
    throw ModelFileError("the model file's entry '" + name +
                         "' is missing or inconsistent with the others; save the model again");
  }
}

std::string Archive::to_bytes() const {
  std::string bytes(magic);
  append_number(bytes, version);
  for (const auto& [name, entry] : entries_) {
    append_number(bytes, static_cast<std::uint32_t>(name.size()));
    bytes += name;
    append_number(bytes, static_cast<std::uint8_t>(entry.index()));
    std::visit([&](const auto& payload) { append_payload(bytes, payload); }, entry);
  }
  append_number(bytes, compute_crc32(bytes));
  return bytes;
}

Archive Archive::from_bytes(std::string_view bytes) {
  check_magic(bytes);
  const std::string_view body = bytes.substr(0, bytes.size() - sizeof(std::uint32_t));
  ByteReader reader(body);
  reader.read_bytes(magic.size());
  const auto file_version = reader.read_number<std::uint32_t>();
  if (file_version > version) {
    throw ModelFileError("the model file has format version " + std::to_string(file_version) +
                         ", and this edml reads up to " + std::to_string(version) +
                         "; upgrade edml");
  }
  if (file_version == 0 ||
      ByteReader(bytes.substr(body.size())).read_number<std::uint32_t>() != compute_crc32(body))
    throw_corrupt_file();

  Archive archive;
  while (!reader.is_exhausted()) {
    const std::string name(reader.read_bytes(reader.read_number<std::uint32_t>()));
    if (archive.has(name) || std::ranges::any_of(name, [](char c) { return c < ' ' || c > '~'; }))
      throw_corrupt_file();
    archive.put(name, reader.read_entry());
  }
  return archive;
}

void Archive::write(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Archive Archive::read(const std::filesystem::path& path) {
  // An unrelated file may be very large, so check the magic bytes before reading all of it.
  check_magic(read_file(path, magic.size()));
  return from_bytes(read_file(path, std::string::npos));
}

}  // namespace edml
