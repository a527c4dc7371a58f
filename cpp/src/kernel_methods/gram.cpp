#include "kernel_methods/gram.hpp"

#include "support/parallel.hpp"

namespace edml {

namespace {
/// From this many dimensions, computing a kernel value is slower than loading a stored one.
constexpr Index min_expensive_kernel_dims = 40;
}  // namespace

bool GramMatrix::should_cache(const Points& rows, int copy_count) {
  constexpr Index cache_capacity = Index{1} << 20;  // 4 MB of floats
  constexpr Index memory_budget = Index{1} << 28;   // 1 GB of floats
  const Index element_count = rows.count() * rows.count();
  return element_count <=
         (rows.dims() >= min_expensive_kernel_dims ? memory_budget / copy_count : cache_capacity);
}

void GramMatrix::compute_values(simd::PairFunction function, const Points& rows, Monitor& monitor) {
  const int threads = monitor.threads();
  size_ = rows.count();
  values_.resize(ceil_div(size_, band_width) * band_width * size_);
  const bool use_symmetry = rows.dims() >= min_expensive_kernel_dims;
  parallel_blocks(size_, band_width, threads, [&](Index first, Index count, int) {
    if (monitor.should_stop()) return;
    float* values = &values_[first * size_];
    if (count < band_width) std::fill_n(values, band_width * size_, 0.F);
    compute_pairwise(function, rows.slice(0, use_symmetry ? first + count : size_),
                     rows.slice(first, count), values, band_width);
  });
  if (!use_symmetry) return;
  parallel_blocks(size_, band_width, threads, [&](Index first, Index count, int) {
    if (monitor.should_stop()) return;
    for (Index j = first + count; j < size_; ++j) {
      const float* column =
          &values_[j / band_width * band_width * size_ + first * band_width + j % band_width];
      for (Index i = 0; i < count; ++i)
        values_[first * size_ + j * band_width + i] = column[i * band_width];
    }
  });
}

}  // namespace edml
