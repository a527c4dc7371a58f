// Reading and atomic replacement of files. Failures throw std::filesystem::filesystem_error.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace edml {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// Returns the file's contents, truncated to `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

/// Writes through a temporary file in the same directory, which `commit` syncs and renames over the
/// target. Permissions and symbolic links are preserved. A device or a pipe is written directly. A
/// file named by its descriptor, such as a redirected /dev/stdout, is written at its current
/// offset. The constructor throws if the target is read-only.
class AtomicFileWriter {
 public:
  explicit AtomicFileWriter(std::filesystem::path path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter() { discard(); }

  /// The path that the caller writes to before `commit`.
  const std::filesystem::path& temporary_path() const { return temporary_path_; }
  void commit();
  /// Removes the temporary file, unless it was committed.
  void discard() noexcept;

 private:
  std::filesystem::path path_, target_, temporary_path_;
  File spool_;  // anonymous temporary file, used if the target is a descriptor
  bool pending_ = false;
};

/// Atomically replaces the contents of `path` with `bytes`.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace edml
