// Prunes distant centres at a quarter of the cost of exact distances, by quantising rows and
// centres to 8 bits. The lower bounds always hold, but are loose by a few per cent of the row
// norms.
#pragma once

#include "simd/center_search.hpp"

namespace edml {

class QuantizedRows {
 public:
  /// Allocates `count` rows with the dimensions of `source`.
  void reshape(Index count, const Points& source);
  /// Quantises `row` into slot `index`. Concurrent calls with different indices are safe.
  void set_row(Index index, const float* row) {
    quantizations_[index] = simd::kernels().quantize_row(row, columns_, &bytes_[index * stride_]);
  }
  void prefetch(Index index) const {
    for (Index j = 0; j < stride_; j += 64) __builtin_prefetch(&bytes_[index * stride_ + j]);
  }

 private:
  friend class ByteScreen;
  simd::ByteRows view() const { return {bytes_.data(), quantizations_.data(), columns_, stride_}; }

  Index columns_ = 0, stride_ = 0;
  Buffer<std::uint8_t> bytes_;
  Buffer<simd::Quantization> quantizations_;
};

class ByteScreen {
 public:
  /// Rows per call of `compute_all_bounds` at which the rows and their bounds stay in cache.
  static constexpr Index batch_size = 48;

  /// Returns true if the problem is large enough to amortise the cost of quantisation.
  static bool is_large_enough(Index dims, Index center_count) {
    return dims >= 128 && center_count >= 64;
  }
  /// Returns true if the bounds prune at least 7/8 of `centers` for a sample of `rows`. They do not
  /// if the row norms are large relative to the distances between centres.
  static bool is_selective(const Points& rows, const Points& centers);

  void assign(const Points& centers);
  void replace_center(Index center_index, const float* center);
  /// The number of centres, rounded up to a multiple of `simd::padding_lanes`.
  Index width() const { return width_; }

  /// Writes a lower bound on the squared distance from each row in `indices` to each centre. `out`
  /// has a row stride of `width()`. A bound may be negative.
  void compute_all_bounds(const QuantizedRows& rows, std::span<const std::int32_t> indices,
                          float* out) const {
    simd::kernels().compute_all_bounds(rows.view(), indices.data(), std::ssize(indices),
                                       panels_.data(), width_, out, width_);
  }
  /// Writes the bounds from one `row` to the centres in `indices`. `out` needs capacity `width()`.
  void compute_listed_bounds(const QuantizedRows& rows, Index row,
                             std::span<const std::int32_t> indices, float* out) const {
    simd::kernels().compute_listed_bounds(rows.view(), row, centers_.view(), indices.data(),
                                          std::ssize(indices), out);
  }

  /// Equivalent to `search.assign_labels(rows, out)`. `search` must hold the same centres.
  void assign_labels(const Points& rows, const CenterSearch& search, std::int32_t* out) const;

 private:
  Index width_ = 0;
  QuantizedRows centers_;
  Buffer<std::int32_t> panels_;
};

}  // namespace edml
