// Input validation. Each failure throws a std::invalid_argument that names the cause.
#pragma once

#include <sstream>
#include <stdexcept>

#include "edml/limits.hpp"

namespace edml {

/// The message is the concatenation of `parts`.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_invalid_argument(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw_invalid_argument(parts...);
}

using limits::check_shape;
/// Checks that `count`, the value of the parameter `name`, is in [1, row_count] and within limits.
void check_cluster_count(const char* name, Index count, Index row_count);
/// Reports that X(row, column) is `value`, a NaN or an infinity.
[[noreturn]] void throw_non_finite(double value, Index row, Index column);
/// Throws at the first NaN or infinity in `data`, in row-major order.
void check_finite(DataView data);

}  // namespace edml
