#include "simd/points.hpp"

#include "simd/multiply.hpp"

namespace edml {

Points::Points(DataView values) : Points(values.rows(), values.cols()) {
  values.visit([&](const auto* elements) {
    for (Index i = 0; i < count_; ++i) {
      const auto* source_row = elements + i * values.row_stride();
      for (Index j = 0; j < dims_; ++j)
        row(i)[j] = static_cast<float>(source_row[j * values.col_stride()]);
      std::fill(row(i) + dims_, row(i) + stride(), 0.F);
    }
  });
}

void Points::gather(const Points& source, std::span<const Index> rows) {
  reshape(std::ssize(rows), source.dims());
  for (Index i = 0; i < count_; ++i) std::copy_n(source.row(rows[i]), stride(), row(i));
}

Matrix<float> Points::to_matrix() const {
  Matrix<float> matrix(count_, dims_);
  for (Index i = 0; i < count_; ++i) std::copy_n(row(i), dims_, matrix.row(i).data());
  return matrix;
}

float* get_kernel_scratch(Index stride) {
  thread_local Buffer<float> scratch;
  if (std::ssize(scratch) < stride * simd::scratch_floats_per_column)
    scratch.resize(stride * simd::scratch_floats_per_column);
  return scratch.data();
}

void LinearMap::assign(const Matrix<double>& matrix) {
  dims_ = matrix.rows();
  transposed_.assign(matrix.cols(), Points::get_padded_stride(dims_));
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) transposed_(j, i) = static_cast<float>(matrix(i, j));
  }
}

void LinearMap::apply(simd::Rows rows, float* out) const {
  multiply(as_strided(rows), as_strided(transposed_), out, transposed_.cols());
}

void LinearMap::apply(simd::Rows rows, Points& out, int threads) const {
  out.reshape(rows.count, dims_);
  parallel_blocks(
      rows.count, rows.dims > 64 ? 480 : 1920, threads, [&](Index first, Index count, int) {
        apply({rows.values + first * rows.stride, count, rows.dims, rows.stride}, out.row(first));
      });
}

}  // namespace edml
