// Sampling of rows by content hash, which is invariant to row order and to duplicates.
#pragma once

#include "support/rows.hpp"

namespace edml {

/// Returns a seeded 64-bit hash of each row's values. Throws on NaN or infinity.
std::vector<std::uint64_t> hash_rows(DataView data, std::uint64_t seed, int threads);

/// Bottom-k sampling: returns one of `rows` for each of the `count` lowest distinct hashes, in hash
/// order. This is a uniform sample of the distinct rows.
RowList sample_distinct_rows(RowList rows, const std::vector<std::uint64_t>& hashes, Index count);

}  // namespace edml
