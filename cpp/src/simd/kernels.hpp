// The dispatch table of SIMD kernels. kernels.cpp defines it once for each instruction set.
//
// Code compiled for a wider instruction set must share no inline function with other code, or the
// linker may select the wide copy for a processor that cannot run it. So this header declares only
// aggregates, and the kernels use neither Eigen nor the standard library's templates.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edml::simd {

using Index = std::ptrdiff_t;

/// Row-major floats. `stride` is a multiple of 4, and the padding after `dims` is zero.
struct Rows {
  const float* values;
  Index count, dims, stride;
};

/// A strided matrix view: element (i, j) is values[i * row_stride + j * col_stride].
template <class T>
struct Strided {
  const T* values;
  Index rows, cols, row_stride, col_stride;
};

/// The number of elements past the end of an array that a kernel may access, where it says so.
inline constexpr Index padding_lanes = 32;

/// The floats of 64-byte aligned scratch memory that a kernel needs per float of row stride and, in
/// `find_nearest_centers`, per four centres.
inline constexpr Index scratch_floats_per_column = 128;

/// Centres as `pack_centers` lays them out for `find_nearest_centers`.
struct PackedCenters {
  Rows rows;
  /// |centre|^2 / 2.
  const float* half_norms;
  /// Centre c is approximately scales[c] times a row of 16-bit integers, two per word of `pairs`.
  const float* scales;
  const std::int32_t* pairs;
};

/// Output arrays, each with `padding_lanes` of padding. The bounds are on distances, not squared
/// distances, and account for rounding error. A null bound is not computed.
struct Nearest {
  std::int32_t* center;
  /// Upper bound on the distance to the nearest centre, and lower bound on the distance to any
  /// other. Both or neither must be null.
  float* nearest_upper;
  float* second_lower;
  /// Lower bound on the distance to the nearest centre.
  float* nearest_lower;
};

/// Describes a row that is approximated by `scale` times a row of 8-bit integers.
struct Quantization {
  /// A tight lower bound on the squared norm of the original row.
  float squared_norm;
  float norm;
  float scale;
  /// An upper bound on the norm of the quantisation error.
  float error;
  /// The sum of the 8-bit integers, without bias.
  std::int32_t sum;
};

/// The stride of quantised rows is their float stride, `columns`, rounded up to a multiple of this.
inline constexpr Index byte_alignment = 64;

struct ByteRows {
  const std::uint8_t* bytes;
  const Quantization* quantizations;
  Index columns, stride;
};

enum class PairFunctionKind { Dot, Polynomial, Rbf, Laplacian, Sigmoid, SquaredDistance, Matern };

struct PairFunction {
  PairFunctionKind kind;
  float gamma, coef0;
  int degree;
};

/// Compressed sparse rows (CSR): row i has the entries in [starts[i], starts[i + 1]).
struct SparseRows {
  const Index* starts;
  const std::int32_t* columns;
  const float* values;
  Index count;
};

/// The reassignment of `row` between two clusters. `from` or `to` is -1 for no cluster.
struct Move {
  std::int32_t row, from, to;
};

struct Kernels {
  const char* name;

  /// out = (in - offset) * scale, with row stride `out_stride` and zero padding. Returns false if a
  /// result is NaN or exceeds 1e15 in magnitude, so that sums of squares could overflow.
  bool (*standardize_floats)(Strided<float> in, const double* offset, const double* scale,
                             float* out, Index out_stride);
  bool (*standardize_doubles)(Strided<double> in, const double* offset, const double* scale,
                              float* out, Index out_stride);

  /// out = a * b, or out += a * b if `add`. `out` has row stride `out_stride`.
  void (*multiply_floats)(Strided<float> a, Strided<float> b, float* out, Index out_stride,
                          bool add);
  void (*multiply_doubles)(Strided<double> a, Strided<double> b, double* out, Index out_stride,
                           bool add);

  /// Finds each row's nearest centre; ties go to the lowest index. If `indices` is not null, its
  /// `rows.count` entries select the rows.
  void (*find_nearest_centers)(Rows rows, const std::int32_t* indices, PackedCenters centers,
                               Nearest out, float* scratch);
  void (*pack_centers)(Rows centers, float* half_norms, float* scales, std::int32_t* pairs);
  float (*compute_squared_distance)(const float* a, const float* b, Index stride);
  double (*compute_sum_of_squares)(const float* values, Index count);

  /// out[i * out_stride + j] = function(a[i], b[j]). Fastest where `b` has many rows.
  void (*compute_pairwise)(PairFunction function, Rows a, Rows b, float* out, Index out_stride,
                           float* scratch);

  /// Subtracts each moved row from sums[from] and adds it to sums[to]. `sums` has the rows' stride.
  void (*update_cluster_sums)(Rows rows, const Move* moves, Index count, double* sums);
  /// Sets each non-empty cluster's centre to its mean, and writes an upper bound on the centre's
  /// displacement to `shifts`. Returns the sum of the squared displacements.
  double (*update_centers)(const double* sums, const Index* sizes, Index count, Index stride,
                           float* centers, float* shifts);

  // The next three write each i in [0, count) that satisfies a predicate to `indices`, and return
  // how many. They access up to `padding_lanes` elements past the end of every array, so the
  // padding of `labels` must hold valid indices into `decrements`.

  /// Computes slack[i] -= decrements[labels[i]], and lists each i with slack[i] <= 0.
  Index (*decrease_slack)(float* slack, const std::int32_t* labels, const float* decrements,
                          Index count, std::int32_t* indices);
  /// Lists each i with values[i] <= bounds[i].
  Index (*list_less_equal)(const float* values, const float* bounds, Index count,
                           std::int32_t* indices);
  /// Lists each i with before[i] != after[i].
  Index (*list_changes)(const std::int32_t* before, const std::int32_t* after, Index count,
                        std::int32_t* indices);

  /// For each i, minimises base[c] + slope[c] * values[c * stride + i] over c in [0, line_count).
  /// `stride` must be a multiple of `padding_lanes`.
  void (*find_affine_argmins)(const double* values, Index stride, Index count, const double* base,
                              const double* slope, Index line_count, std::int32_t* argmins,
                              double* minima);
  /// Writes the row index of each column's minimum in a square matrix; ties go to the lowest index.
  /// `stride` must be a multiple of 16, and `rows` needs capacity `stride`.
  void (*find_column_argmins)(const float* values, Index size, Index stride, std::int32_t* rows);

  /// values = exp(values), with a relative error of about 2e-7. Inputs below -80 give 0.
  void (*apply_exp)(float* values, Index count);
  /// values = log(max(values, 1e-30)), with an error of about 1e-6.
  void (*apply_log)(float* values, Index count);

  /// out = alpha * a * b + beta * out, where `out` has the stride of `b`.
  void (*multiply_sparse)(SparseRows a, Rows b, float alpha, float beta, float* out);

  Quantization (*quantize_row)(const float* row, Index stride, std::uint8_t* bytes);
  /// Also writes the centre to `panels`, which holds `count_panel_words(stride)` words per centre,
  /// with the centre count rounded up to a multiple of `padding_lanes`.
  Quantization (*quantize_center)(const float* center, Index stride, Index center_index,
                                  std::uint8_t* bytes, std::int32_t* panels);
  Index (*count_panel_words)(Index stride);
  /// Lower bounds on the squared distances from the `count` rows in `indices` to all centres.
  void (*compute_all_bounds)(ByteRows rows, const std::int32_t* indices, Index count,
                             const std::int32_t* panels, Index center_count, float* out,
                             Index out_stride);
  /// The same from one `row` to the `count` centres in `indices`. Writes four bounds at a time.
  void (*compute_listed_bounds)(ByteRows rows, Index row, ByteRows centers,
                                const std::int32_t* indices, Index count, float* out);
  Index (*find_argmin)(const float* values, Index count);
  /// bounds = sqrt(squares) * scale + drifts, rounded down and saturated to 16 bits. Here and in
  /// `list_candidates`, `count` must be a multiple of 32.
  void (*encode_lower_bounds)(const float* squares, const std::uint16_t* drifts, Index count,
                              float scale, std::uint16_t* bounds);
  /// Lists each c whose bit is set in `allowed` and for which bounds[c] - drifts[c] <= threshold.
  /// `indices` needs 4 elements of padding.
  Index (*list_candidates)(const std::uint16_t* bounds, const std::uint16_t* drifts,
                           const std::uint32_t* allowed, Index count, std::uint16_t threshold,
                           std::int32_t* indices);
  /// Lists a small superset of the indices of the `k` smallest values, and returns its size.
  /// `count` must be a multiple of `padding_lanes`, and `indices` needs `padding_lanes` of padding.
  Index (*list_smallest)(const float* values, Index count, Index k, std::int32_t* indices);

  // The next three implement the functions of linalg/rowwise.hpp.

  void (*find_row_argmaxes)(const float* values, Index rows, Index cols, std::int32_t* columns);
  void (*normalize_rows)(float* values, Index rows, Index cols);
  void (*softmax_rows)(float* values, Index rows, Index cols, float inverse_temperature);
};

/// Returns the table for the widest supported instruction set, or the one that EDML_SIMD names.
const Kernels& kernels();

}  // namespace edml::simd
