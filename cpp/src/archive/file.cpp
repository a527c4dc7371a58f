#include "archive/file.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <utility>

namespace edml {

namespace fs = std::filesystem;

namespace {

void check_io(bool succeeded, const char* action, const fs::path& path) {
  if (!succeeded) throw fs::filesystem_error(action, path, {errno, std::generic_category()});
}

/// Follows symbolic links to the final target, which need not exist. Stops at /dev/fd/N.
fs::path resolve_symlinks(const fs::path& path, const fs::path& descriptor_directory) {
  fs::path resolved = fs::absolute(path);
  for (;;) {
    resolved = fs::weakly_canonical(resolved.parent_path()) / resolved.filename();
    if (resolved.parent_path() == descriptor_directory || !fs::is_symlink(resolved))
      return resolved;
    resolved = resolved.parent_path() / fs::read_symlink(resolved);
  }
}

/// Checks the mode bits explicitly: rename() ignores them, and so does access() for the superuser.
bool is_read_only(const fs::path& path) {
  constexpr auto write_bits =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  return (fs::status(path).permissions() & write_bits) == fs::perms::none ||
         access(path.c_str(), W_OK) != 0;
}

bool copy_to_descriptor(std::FILE* source, int descriptor) {
  const File sink(fdopen(dup(descriptor), "w"));  // shares the file offset, and does not truncate
  if (!sink || std::fseek(source, 0, SEEK_SET) != 0) return false;
  std::array<char, 1 << 16> buffer{};
  while (std::feof(source) == 0) {
    const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), source);
    if (std::ferror(source) != 0 || std::fwrite(buffer.data(), 1, size, sink.get()) != size) {
      return false;
    }
  }
  return std::fflush(sink.get()) == 0;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  std::string bytes(std::min<std::uintmax_t>(fs::file_size(path), max_bytes), '\0');
  const File file(std::fopen(path.c_str(), "rb"));
  check_io(file && std::fread(bytes.data(), 1, bytes.size(), file.get()) == bytes.size(),
           "cannot read", path);
  return bytes;
}

AtomicFileWriter::AtomicFileWriter(fs::path path) : path_(std::move(path)), temporary_path_(path_) {
  const auto throw_write_error = [&](int error) {
    throw fs::filesystem_error("cannot write", path_, {error, std::generic_category()});
  };
  const fs::file_status status = fs::status(path_);  // throws on a symbolic link cycle
  if (fs::is_directory(status)) throw_write_error(EISDIR);
  if (fs::exists(status) && !fs::is_regular_file(status)) return;
  const fs::path descriptor_directory = fs::weakly_canonical("/dev/fd");
  target_ = resolve_symlinks(path_, descriptor_directory);
  if (fs::exists(status) && target_.parent_path() == descriptor_directory) {
    spool_.reset(std::tmpfile());
    check_io(spool_ != nullptr, "cannot write", path_);
    temporary_path_ = descriptor_directory / std::to_string(fileno(spool_.get()));
    return;
  }
  if (fs::exists(status) && is_read_only(target_)) throw_write_error(EACCES);
  temporary_path_ =
      target_.parent_path() / (".edml-" + std::to_string(std::random_device()()) + ".tmp");
  check_io(File(std::fopen(temporary_path_.c_str(), "wbx")) != nullptr, "cannot write", path_);
  pending_ = true;
  std::error_code ignored;  // some file systems do not support permissions
  if (fs::exists(target_))
    fs::permissions(temporary_path_, fs::status(target_).permissions(), ignored);
}

void AtomicFileWriter::commit() {
  if (const File spool = std::move(spool_)) {
    check_io(copy_to_descriptor(spool.get(), std::stoi(target_.filename().string())),
             "cannot write", path_);
  }
  if (!pending_) return;
  const File file(std::fopen(temporary_path_.c_str(), "rb+"));
  check_io(file && fsync(fileno(file.get())) == 0 &&
               std::rename(temporary_path_.c_str(), target_.c_str()) == 0,
           "cannot write", path_);
  pending_ = false;
}

void AtomicFileWriter::discard() noexcept {
  spool_.reset();
  if (std::exchange(pending_, false)) std::remove(temporary_path_.c_str());
}

void replace_file(const fs::path& path, std::string_view bytes) {
  AtomicFileWriter replacement(path);
  const File file(std::fopen(replacement.temporary_path().c_str(), "wb"));
  check_io(file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
               std::fflush(file.get()) == 0,
           "cannot write", path);
  replacement.commit();
}

}  // namespace edml
