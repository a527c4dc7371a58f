#include "learners/multi_label/bags.hpp"

#include "simd/multiply.hpp"
#include "support/require.hpp"

namespace edml::multi_label {

Bags Bags::take(const RowList& indices) const {
  Bags selected;
  RowList instance_indices;
  for (const Index bag : indices) {
    for (Index i = starts[bag]; i < starts[bag + 1]; ++i) instance_indices.push_back(i);
    selected.starts.push_back(std::ssize(instance_indices));
  }
  selected.instances = take_rows(instances, instance_indices);
  selected.term_count = term_count;
  if (term_count > 0) selected.terms = take_sparse_rows(terms, instance_indices);
  return selected;
}

SparseBlock take_sparse_rows(const SparseBlock& block, std::span<const Index> rows) {
  SparseBlock selected;
  for (const Index row : rows) {
    selected.columns.insert(selected.columns.end(), block.columns.begin() + block.starts[row],
                            block.columns.begin() + block.starts[row + 1]);
    selected.starts.push_back(std::ssize(selected.columns));
  }
  selected.values.assign(selected.columns.size(), 1);
  return selected;
}

SparseBlock take_sparse_rows(SparseView view, std::span<const Index> rows) {
  SparseBlock selected;
  SparseEntries entries;
  for (const Index row : rows) {
    view.read(row, entries);
    for (const auto& entry : entries) selected.columns.push_back(entry.column);
    selected.starts.push_back(std::ssize(selected.columns));
  }
  selected.values.assign(selected.columns.size(), 1);
  return selected;
}

Matrix<float> LinearScores::apply(const Bags& bags, int threads) const {
  Matrix<float> scores = apply(bags.instances, threads);
  for_each_term_weight(bags.terms, term_weights, [&](Index i, Index entry) {
    scores(i, term_weights.columns[entry]) += term_weights.values[entry];
  });
  return scores;
}

Matrix<float> LinearScores::apply(const Matrix<float>& features, int threads) const {
  Matrix<float> scores =
      compute_product<float>({features.data(), features.rows(), weights.rows(), features.cols(), 1},
                             as_strided(weights), threads);
  for (Index i = 0; i < scores.rows(); ++i)
    std::ranges::transform(scores.row(i), bias, scores.row(i).begin(), std::plus());
  return scores;
}

void check_passages(DataView data, const std::optional<Passages>& passages) {
  if (!passages) return;
  const auto& [features, rows, terms] = *passages;
  require(!terms || terms->rows() == data.rows() + features.rows(), "passages.terms must have ",
          data.rows() + features.rows(), " rows: those of the data, and then the passages");
  require(features.cols() == data.cols() && features.rows() == std::ssize(rows),
          "passages.features must have shape (", rows.size(), ", ", data.cols(), "), got (",
          features.rows(), ", ", features.cols(), ")");
  require(rows.empty() ||
              (std::ranges::is_sorted(rows) && rows.front() >= 0 && rows.back() < data.rows()),
          "passages.rows must be sorted indices from 0 to ", data.rows() - 1);
}

Pair find_passage_range(const std::optional<Passages>& passages, Index row) {
  if (!passages) return {0, 0};
  const auto [first, end] = std::equal_range(passages->rows.begin(), passages->rows.end(), row);
  return {first - passages->rows.begin(), end - passages->rows.begin()};
}

Bags make_bags(const FeatureMap& feature_map, DataView data,
               const std::optional<Passages>& passages, const RowList& rows, int threads) {
  Bags bags;
  std::vector<DataView> sources;
  RowList term_rows;
  for (const Index row : rows) {
    sources.push_back(data.slice(row, 1));
    const auto [first, end] = find_passage_range(passages, row);
    term_rows.push_back(row);
    for (Index i = first; passages && i < end; ++i) {
      sources.push_back(passages->features.slice(i, 1));
      term_rows.push_back(data.rows() + i);
    }
    bags.starts.push_back(std::ssize(sources));
  }
  if (passages && passages->terms) {
    bags.terms = take_sparse_rows(*passages->terms, term_rows);
    bags.term_count = passages->terms->cols();
  }
  bags.instances.assign(std::ssize(sources), feature_map.get_feature_count());
  parallel_blocks(std::ssize(sources), get_rows_per_block(data.cols()), threads,
                  [&](Index first, Index count, int) {
                    Matrix<double> block(count, data.cols());
                    for (Index i = 0; i < count; ++i) {
                      for (Index j = 0; j < data.cols(); ++j)
                        block(i, j) = sources[first + i](0, j);
                    }
                    std::ranges::copy(feature_map.apply(block).values(), &bags.instances(first, 0));
                  });
  return bags;
}

Matrix<float> pool_logits(Matrix<float>& logits, const std::vector<Index>& starts, double sharpness,
                          int threads) {
  constexpr float min_exponent = -30;  // Avoids slow subnormal numbers.
  const auto factor = static_cast<float>(sharpness);
  Matrix<float> pooled(std::ssize(starts) - 1, logits.cols());
  parallel_blocks(pooled.rows(), 512, threads, [&](Index first_bag, Index count, int) {
    for (Index bag = first_bag; bag < first_bag + count; ++bag) {
      const Index first = starts[bag], end = starts[bag + 1];
      std::ranges::copy(logits.row(first), pooled.row(bag).begin());
      if (end == first + 1) {
        std::ranges::fill(logits.row(first), 1.0F);
        continue;
      }
      for (Index c = 0; c < logits.cols(); ++c) {
        float maximum = pooled(bag, c), total = 0;
        for (Index i = first + 1; i < end; ++i) maximum = std::max(maximum, logits(i, c));
        for (Index i = first; i < end; ++i) {
          logits(i, c) = std::exp(std::max(factor * (logits(i, c) - maximum), min_exponent));
          total += logits(i, c);
        }
        for (Index i = first; i < end; ++i) logits(i, c) /= total;
        pooled(bag, c) = maximum + std::log(total) / factor;
      }
    }
  });
  return pooled;
}

Matrix<float> compute_bag_logits(const Bags& bags, const LinearScores& scores, double sharpness,
                                 int threads) {
  Matrix<float> logits = scores.apply(bags, threads);
  return pool_logits(logits, bags.starts, sharpness, threads);
}

}  // namespace edml::multi_label
