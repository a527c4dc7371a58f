#include "learners/guided/pseudo_labels.hpp"

#include <algorithm>

namespace edml::guided {

RowList select_training_rows(const SampledSupervision& supervision,
                             const Responsibilities& responsibilities, Index max_rows,
                             const PseudoLabelParameters& parameters) {
  const RowList supervised_rows = supervision.find_supervised_rows();
  RowList rows = supervised_rows;
  auto members = group_rows_by_label(argmax(responsibilities), responsibilities.cols());
  // Training is cubic in the rows, so the pseudo-labelled ones have a budget.
  double discovered_row_count = 1;
  for (const RowList& cluster_rows : std::span(members).subspan(supervision.class_count))
    discovered_row_count += static_cast<double>(cluster_rows.size());
  const double budget_fraction = (parameters.base_budget + parameters.budget_per_supervised_row *
                                                               static_cast<double>(rows.size())) /
                                 discovered_row_count;
  for (Index c = 0; c < responsibilities.cols(); ++c) {
    const double fraction = c < supervision.class_count
                                ? 0
                                : std::min(parameters.discovered_cluster_fraction, budget_fraction);
    const auto target_count = static_cast<Index>(std::max(
        fraction * static_cast<double>(members[c].size()), parameters.min_rows_per_cluster));
    const auto supervised_count = static_cast<Index>(std::erase_if(
        members[c], [&](Index row) { return std::ranges::binary_search(supervised_rows, row); }));
    members[c].resize(
        std::clamp<Index>(target_count - supervised_count, 0, std::ssize(members[c])));
    rows.insert(rows.end(), members[c].begin(), members[c].end());
  }
  std::ranges::sort(rows);
  rows.resize(std::min(std::ssize(rows), max_rows));
  return rows;
}

bool has_training_capacity(Index cluster_count, Index max_rows,
                           const PseudoLabelParameters& parameters) {
  return parameters.min_rows_per_cluster * static_cast<double>(cluster_count) <=
         static_cast<double>(max_rows);
}

}  // namespace edml::guided
