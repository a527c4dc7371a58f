#include "simd/byte_screen.hpp"

#include <array>
#include <numeric>

#include "support/parallel.hpp"

namespace edml {

void QuantizedRows::reshape(Index count, const Points& source) {
  columns_ = source.stride();
  stride_ = ceil_div(columns_, simd::byte_alignment) * simd::byte_alignment;
  bytes_.resize(count * stride_);
  quantizations_.resize(count);
}

void ByteScreen::assign(const Points& centers) {
  width_ = ceil_div(centers.count(), simd::padding_lanes) * simd::padding_lanes;
  centers_.reshape(centers.count(), centers);
  panels_.assign(width_ * simd::kernels().count_panel_words(centers.stride()), 0);
  for (Index c = 0; c < centers.count(); ++c) replace_center(c, centers.row(c));
}

void ByteScreen::replace_center(Index center_index, const float* center) {
  centers_.quantizations_[center_index] = simd::kernels().quantize_center(
      center, centers_.columns_, center_index, &centers_.bytes_[center_index * centers_.stride_],
      panels_.data());
}

void ByteScreen::assign_labels(const Points& rows, const CenterSearch& search,
                               std::int32_t* out) const {
  const auto& kernels = simd::kernels();
  const Points& centers = search.centers();
  QuantizedRows quantized;
  quantized.reshape(batch_size, rows);
  std::array<std::int32_t, batch_size> row_indices;
  std::iota(row_indices.begin(), row_indices.end(), 0);
  Buffer<float> bounds(batch_size * width_ + simd::padding_lanes),
      thresholds(width_ + simd::padding_lanes);
  std::vector<std::int32_t> candidates(width_ + simd::padding_lanes), ambiguous_rows;
  parallel_blocks(rows.count(), batch_size, 1, [&](Index first, Index count, int) {
    for (Index i = 0; i < count; ++i) quantized.set_row(i, rows.row(first + i));
    compute_all_bounds(quantized, std::span(row_indices).first(count), bounds.data());
    for (auto row = static_cast<std::int32_t>(first); row < first + count; ++row) {
      const auto compute_distance = [&](Index c) {
        return std::pair(
            kernels.compute_squared_distance(rows.row(row), centers.row(c), rows.stride()), c);
      };
      const float* lower_bounds = &bounds[(row - first) * width_];
      // The exact distance to the centre with the smallest lower bound prunes the other centres.
      const auto initial = compute_distance(kernels.find_argmin(lower_bounds, centers.count()));
      std::ranges::fill(thresholds, initial.first);
      const Index candidate_count = kernels.list_less_equal(lower_bounds, thresholds.data(),
                                                            centers.count(), candidates.data());
      // With more than an eighth of the centres unpruned, the full search is faster.
      if (8 * candidate_count > centers.count()) {
        ambiguous_rows.push_back(row);
        continue;
      }
      auto best = initial;
      for (const Index c : std::span(candidates).first(candidate_count)) {
        if (c != initial.second) best = std::min(best, compute_distance(c));
      }
      out[row] = static_cast<std::int32_t>(best.second);
    }
  });
  std::vector<std::int32_t> ambiguous_labels(ambiguous_rows.size() + simd::padding_lanes);
  search.find_nearest(rows.slice(0, std::ssize(ambiguous_rows)), ambiguous_rows.data(),
                      {ambiguous_labels.data(), nullptr, nullptr, nullptr});
  for (Index i = 0; i < std::ssize(ambiguous_rows); ++i)
    out[ambiguous_rows[i]] = ambiguous_labels[i];
}

bool ByteScreen::is_selective(const Points& rows, const Points& centers) {
  const Index count = std::min(batch_size, rows.count());
  const auto get_sample_row = [&](Index i) { return rows.row(i * rows.count() / count); };
  QuantizedRows quantized;
  quantized.reshape(count, rows);
  for (Index i = 0; i < count; ++i) quantized.set_row(i, get_sample_row(i));
  ByteScreen screen;
  screen.assign(centers);
  std::vector<std::int32_t> row_indices(count);
  std::iota(row_indices.begin(), row_indices.end(), 0);
  std::vector<float> bounds(count * screen.width());
  screen.compute_all_bounds(quantized, row_indices, bounds.data());

  Index candidate_count = 0;
  for (Index i = 0; i < count; ++i) {
    const std::span lower_bounds(&bounds[i * screen.width()], centers.count());
    const float* initial_center =
        centers.row(std::ranges::min_element(lower_bounds) - lower_bounds.begin());
    const float threshold =
        simd::kernels().compute_squared_distance(get_sample_row(i), initial_center, rows.stride());
    candidate_count += std::ranges::count_if(
        lower_bounds, [&](float lower_bound) { return lower_bound <= threshold; });
  }
  return 8 * candidate_count <= count * centers.count();
}

}  // namespace edml
