#include "preprocess/distinct_rows.hpp"

#include <bit>
#include <cmath>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

std::vector<std::uint64_t> hash_rows(DataView data, std::uint64_t seed, int threads) {
  const auto mix = [](std::uint64_t bits) {
    bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93ULL;
    return bits ^ (bits >> 29);
  };
  std::vector<std::uint64_t> hashes(data.rows());
  parallel_blocks(
      data.rows(), get_rows_per_block(data.cols()), threads, [&](Index first, Index count, int) {
        bool all_finite = true;
        data.visit([&](const auto* values) {
          for (Index i = first; i < first + count; ++i) {
            std::uint64_t sum = 0, salt = mix(seed + 1);
            for (Index j = 0; j < data.cols(); ++j) {
              const double value = values[i * data.row_stride() + j * data.col_stride()];
              all_finite &= std::isfinite(value);
              // Adding 0.0 normalises -0.0 to +0.0.
              sum += mix(
                  mix(std::bit_cast<std::uint64_t>(value + 0.0) ^ (salt += 0x9E3779B97F4A7C15ULL)));
            }
            hashes[i] = sum;
          }
        });
        if (!all_finite) check_finite(data.slice(first, count));
      });
  return hashes;
}

RowList sample_distinct_rows(RowList rows, const std::vector<std::uint64_t>& hashes, Index count) {
  const auto get_hash = [&](Index row) { return hashes[row]; };
  RowList selected;
  // Partial sort: the sorted prefix is doubled until it holds `count` distinct hashes.
  for (auto chunk_begin = rows.begin();
       std::ssize(selected) < count && chunk_begin != rows.end();) {
    const auto chunk_end =
        chunk_begin + std::min(rows.end() - chunk_begin, count + (chunk_begin - rows.begin()));
    std::ranges::nth_element(chunk_begin, chunk_end - 1, rows.end(), {}, get_hash);
    std::ranges::sort(chunk_begin, chunk_end, {}, get_hash);
    for (; chunk_begin != chunk_end && std::ssize(selected) < count; ++chunk_begin) {
      if (selected.empty() || get_hash(selected.back()) != get_hash(*chunk_begin))
        selected.push_back(*chunk_begin);
    }
  }
  return selected;
}

}  // namespace edml
