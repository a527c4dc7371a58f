#include <cmath>

#include "edml/codebook.hpp"
#include "simd/multiply.hpp"
#include "simd/points.hpp"
#include "support/require.hpp"

namespace edml {

namespace {

struct EmbeddingScale {
  double mean_squared_norm = 0, total_variance = 0;
};

/// Measures a sample of the rows in the embedding's columns: those in which a name is not 0.
EmbeddingScale measure_embedding(DataView data, const Matrix<float>& names) {
  constexpr Index max_rows = 20'000;
  RowList columns = make_index_range(names.cols());
  std::erase_if(columns, [&](Index j) {
    return std::ranges::all_of(make_index_range(names.rows()),
                               [&](Index c) { return names(c, j) == 0; });
  });
  const RowList rows = select_evenly_spaced_rows(data.rows(), max_rows);
  const auto row_count = static_cast<double>(rows.size());
  std::vector<double> means(data.cols());
  double mean_square = 0;
  for (const Index row : rows) {
    for (const Index j : columns) {
      means[j] += data(row, j) / row_count;
      mean_square += data(row, j) * data(row, j) / row_count;
    }
  }
  return {mean_square,
          mean_square - std::inner_product(means.begin(), means.end(), means.begin(), 0.0)};
}

}  // namespace

ClassEvidence make_name_evidence(DataView data, DataView names, int entry_count) {
  // An unrelated name reaches about this inner product, relative to the rows' total variance.
  constexpr double min_similarity = 0.1;
  require(names.cols() == data.cols(), "names has ", names.cols(), " columns, but X has ",
          data.cols());
  Matrix<float> vectors = Points(names).to_matrix();
  const auto [mean_squared_norm, total_variance] = measure_embedding(data, vectors);
  for (Index c = 0; c < vectors.rows(); ++c) {
    const auto name = vectors.row(c);
    const double squared_norm = std::inner_product(name.begin(), name.end(), name.begin(), 0.0);
    const double scale = squared_norm > 0 ? std::sqrt(mean_squared_norm / squared_norm) : 0;
    for (float& value : name) value = static_cast<float>(value * scale);
  }
  auto score_rows = [data, vectors = std::move(vectors)](std::span<const Index> rows) {
    constexpr Index block_rows = 240;
    Matrix<float> scores(std::ssize(rows), vectors.rows());
    for (Index first = 0; first < scores.rows(); first += block_rows) {
      const Points block(
          copy_rows(data, rows.subspan(first, std::min(block_rows, scores.rows() - first))));
      multiply(as_strided(block), as_transposed(vectors), scores.row(first).data(), scores.cols());
    }
    return scores;
  };
  return {std::move(score_rows), entry_count, min_similarity * total_variance};
}

}  // namespace edml
