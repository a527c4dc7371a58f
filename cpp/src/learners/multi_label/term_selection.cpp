#include "learners/multi_label/term_selection.hpp"

namespace edml::multi_label {

SparseBlock select_terms(const Bags& sample, const Matrix<float>& memberships,
                         const TermParameters& parameters) {
  const auto row_count = static_cast<double>(sample.size());
  const SparseBlock rows_by_term =
      take_sparse_rows(sample.terms, std::span(sample.starts).first(sample.size()))
          .compute_transpose(sample.term_count);
  SparseBlock scales_by_class;
  for (Index c = 0; c < memberships.cols(); ++c) {
    double mean = 0, variance = 0;
    for (Index i = 0; i < sample.size(); ++i) mean += memberships(i, c) / row_count;
    for (Index i = 0; i < sample.size(); ++i)
      variance += std::pow(memberships(i, c) - mean, 2) / row_count;
    std::vector<std::pair<double, std::int32_t>> correlations;
    for (std::int32_t term = 0; term < sample.term_count; ++term) {
      const Index first = rows_by_term.starts[term], end = rows_by_term.starts[term + 1];
      double covariance = 0;
      Index member_count = 0;
      for (Index entry = first; entry < end; ++entry) {
        const double probability = memberships(rows_by_term.columns[entry], c);
        covariance += (probability - mean) / row_count;
        member_count += probability >= membership_threshold ? 1 : 0;
      }
      if (covariance <= 1e-9 || member_count < parameters.min_member_rows) continue;
      const double frequency = static_cast<double>(end - first) / row_count;
      correlations.emplace_back(covariance / std::sqrt(variance * frequency * (1 - frequency)),
                                term);
    }
    std::ranges::sort(correlations, std::greater());
    correlations.resize(std::min(std::ssize(correlations), parameters.terms_per_class));
    for (const auto& [correlation, term] : correlations) {
      scales_by_class.columns.push_back(term);
      scales_by_class.values.push_back(static_cast<float>(parameters.max_deviation * correlation));
    }
    scales_by_class.starts.push_back(std::ssize(scales_by_class.columns));
  }
  return scales_by_class.compute_transpose(sample.term_count);
}

}  // namespace edml::multi_label
