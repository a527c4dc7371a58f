#include "preprocess/reduction.hpp"

#include <cmath>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

template <class RowReader>
SparseBlock scale_entries(const SparseScaling& scaling, std::span<const Index> rows,
                          RowReader read_row) {
  constexpr double max_magnitude = 1e30;  // well within a float's range
  SparseBlock block;
  SparseEntries entries;
  std::vector<float> logs;
  for (const Index row : rows) {
    read_row(row, entries);
    double row_scale = 1;
    if (scaling.row_total > 0) {
      double sum = 0;
      for (auto& [column, value] : entries) sum += value = std::clamp(value, 0.0, max_magnitude);
      row_scale = scaling.row_total / std::max(sum, 1.0);
    }
    const std::size_t first = block.values.size();
    block.columns.resize(first + entries.size());
    block.values.resize(first + entries.size());
    logs.resize(entries.size());
    std::size_t count = 0;
    for (const auto [column, value] : entries) {
      const auto output_column = scaling.column_map[column];
      if (output_column < 0) continue;
      block.columns[first + count] = output_column;
      block.values[first + count] = value < 0 ? -1.F : 1.F;
      logs[count++] = static_cast<float>(
          1 + std::min(max_magnitude, std::abs(value) * row_scale * scaling.scale[output_column]));
    }
    simd::kernels().apply_log(logs.data(), static_cast<Index>(count));
    for (std::size_t i = 0; i < count; ++i) block.values[first + i] *= logs[i];
    block.columns.resize(first + count);
    block.values.resize(first + count);
    block.starts.push_back(std::ssize(block.values));
  }
  return block;
}

}  // namespace

SparseBlock SparseScaling::apply(SparseView data, std::span<const Index> rows) const {
  return scale_entries(*this, rows, [&](Index row, auto& entries) { data.read(row, entries); });
}

SparseBlock SparseScaling::apply(DataView data, std::span<const Index> rows) const {
  return scale_entries(*this, rows, [&](Index row, auto& entries) {
    check_finite(data.slice(row, 1));
    entries.clear();
    for (std::int32_t j = 0; j < data.cols(); ++j) {
      if (const double value = data(row, j); value != 0) entries.push_back({j, value});
    }
  });
}

Reduction::Reduction(SparseScaling scaling, Points axes, double normalization_exponent)
    : scaling_(std::move(scaling)),
      axes_(std::move(axes)),
      normalization_exponent_(normalization_exponent) {}

Reduction::Reduction(const Archive& archive, Index dimensions)
    : scaling_{archive.number<double>("sparse_row_total"),
               archive.vector<std::int32_t>("sparse_places"),
               archive.vector<double>("sparse_scale")},
      axes_(archive.matrix<float>("sparse_axes", std::ssize(scaling_.scale), dimensions)),
      normalization_exponent_(archive.number<double>("sparse_angularity")) {
  const auto& [row_total, column_map, scale] = scaling_;
  Archive::expect(normalization_exponent_ >= 0 && normalization_exponent_ <= 1,
                  "sparse_angularity");
  Archive::expect(row_total >= 0, "sparse_row_total");
  Archive::expect(!scale.empty() && std::ranges::min(scale) > 0, "sparse_scale");
  Archive::expect(!column_map.empty() && std::ssize(column_map) <= limits::sparse_columns &&
                      std::ranges::min(column_map) >= -1 &&
                      std::ranges::max(column_map) < axes_.count(),
                  "sparse_places");
}

bool Reduction::is_stored_in(const Archive& archive) { return archive.has("sparse_axes"); }

void Reduction::store(Archive& archive) const {
  archive.put_number("sparse_row_total", scaling_.row_total);
  archive.put_vector("sparse_places", scaling_.column_map);
  archive.put_vector("sparse_scale", scaling_.scale);
  archive.put("sparse_axes", axes_.to_matrix());
  archive.put_number("sparse_angularity", normalization_exponent_);
}

Points Reduction::project_and_normalize(const SparseBlock& rows) const {
  constexpr double epsilon = 1e-6;  // prevents normalising pure rounding error to unit length
  Points scores = project_sparse_rows(rows, axes_);
  for (Index i = 0; i < scores.count(); ++i) {
    const double squared_norm =
        simd::kernels().compute_sum_of_squares(scores.row(i), scores.stride());
    const auto factor =
        static_cast<float>(std::pow(squared_norm + epsilon, -normalization_exponent_ / 2));
    for (float& value : std::span(scores.row(i), scores.dims())) value *= factor;
  }
  return scores;
}

Matrix<float> Reduction::apply(SparseView data, int threads) const {
  Matrix<float> reduced(data.rows(), axes_.dims());
  parallel_blocks(
      data.rows(), get_rows_per_block(axes_.dims()), threads, [&](Index first, Index count, int) {
        std::ranges::copy(apply(data, first, count).to_matrix().values(), &reduced(first, 0));
      });
  return reduced;
}

}  // namespace edml
