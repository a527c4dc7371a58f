#include "simd/center_search.hpp"

#include <array>

namespace edml {

void CenterSearch::assign(const Points& centers) {
  centers_ = centers;
  half_norms_.resize(centers.count());
  scales_.resize(centers.count());
  pairs_.resize(centers.count() * centers.stride() / 2);
  simd::kernels().pack_centers(centers_, half_norms_.data(), scales_.data(), pairs_.data());
}

void CenterSearch::find_nearest(simd::Rows rows, const std::int32_t* indices, simd::Nearest out,
                                Index first, Index count) const {
  const simd::PackedCenters packed = {
      centers_.slice(first, std::min(count, centers_.count() - first)), &half_norms_[first],
      &scales_[first], &pairs_[first * centers_.stride() / 2]};
  simd::kernels().find_nearest_centers(rows, indices, packed, out,
                                       get_kernel_scratch(rows.stride + packed.rows.count / 4 + 1));
}

void CenterSearch::assign_labels(simd::Rows rows, std::int32_t* out) const {
  // The kernel writes full tiles, so the tail rows go through a padded buffer.
  const Index full_rows = rows.count / simd::padding_lanes * simd::padding_lanes,
              tail_rows = rows.count - full_rows;
  find_nearest({rows.values, full_rows, rows.dims, rows.stride}, nullptr,
               {out, nullptr, nullptr, nullptr});
  std::array<std::int32_t, simd::padding_lanes> tail_labels;
  find_nearest({rows.values + full_rows * rows.stride, tail_rows, rows.dims, rows.stride}, nullptr,
               {tail_labels.data(), nullptr, nullptr, nullptr});
  std::copy_n(tail_labels.begin(), tail_rows, out + full_rows);
}

}  // namespace edml
