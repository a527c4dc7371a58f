#include "learners/guided/preprocessing/sampled_supervision.hpp"

#include <cmath>

#include "edml/limits.hpp"
#include "preprocess/distinct_rows.hpp"
#include "support/rng.hpp"

namespace edml::guided {

namespace {

/// Keeps each distinct constraint with probability `max_degree` / the lower degree of its two rows.
void subsample_constraints(std::vector<Constraint>& constraints, Index row_count,
                           Index max_degree) {
  sort_unique(constraints);
  RowList degrees(row_count);
  for (const Constraint& pair : constraints) ++degrees[pair.first], ++degrees[pair.second];
  Rng rng(0);
  std::erase_if(constraints, [&](const Constraint& pair) {
    return rng.uniform_index(std::min(degrees[pair.first], degrees[pair.second])) >= max_degree;
  });
}

}  // namespace

std::vector<double> SampledSupervision::compute_class_sizes() const {
  std::vector<double> sizes(class_count);
  for (const auto label : labels) {
    if (label >= 0) ++sizes[label];
  }
  return sizes;
}

RowList SampledSupervision::find_supervised_rows() const {
  std::vector<bool> is_constrained(row_count());
  for (const Constraint& pair : constraints)
    is_constrained[pair.first] = is_constrained[pair.second] = true;
  RowList rows = make_index_range(row_count());
  std::erase_if(rows, [&](Index row) { return labels[row] < 0 && !is_constrained[row]; });
  return rows;
}

SampledSupervision SampledSupervision::select_rows(const RowList& rows) const {
  SampledSupervision subset = {take(labels, rows), class_count, {}, {}, exhaustive_fraction};
  RowList new_indices(row_count(), -1);
  for (Index i = 0; i < subset.row_count(); ++i) new_indices[rows[i]] = i;
  for (const auto [first, second, is_must_link] : constraints) {
    if (new_indices[first] >= 0 && new_indices[second] >= 0)
      subset.constraints.push_back({new_indices[first], new_indices[second], is_must_link});
  }
  return subset;
}

double compute_coverage(const SampledSupervision& supervision, double half_coverage_fraction) {
  const double fraction = static_cast<double>(supervision.find_supervised_rows().size()) /
                          static_cast<double>(supervision.row_count());
  return 1 - 1 / (1 + std::pow(fraction / half_coverage_fraction, 3));
}

RowSample::RowSample(DataView data, const Supervision& supervision, Index size, std::uint64_t seed,
                     const PreprocessingParameters& parameters, int threads)
    : hashes_(hash_rows(data, seed, threads)) {
  add_rows(make_index_range(data.rows()), size);
  is_complete_ = std::ssize(rows_) < size || data.rows() == size;
  if (is_complete_) return;
  RowList grouped_rows;
  auto groups = group_rows_by_label(supervision.labels, supervision.class_bound());
  groups.insert(groups.end(), supervision.known_groups.begin(), supervision.known_groups.end());
  for (const RowList& group : groups) {
    if (std::ssize(rows_) < 2 * size) add_rows(group, parameters.min_sampled_rows_per_class);
    grouped_rows.insert(grouped_rows.end(), group.begin(), group.end());
  }
  // A constraint is sampled with both of its rows.
  auto constraints = collect_unique_constraints(supervision);
  const Index pair_count = std::min(std::ssize(constraints), size / (grouped_rows.empty() ? 2 : 4));
  std::ranges::nth_element(
      constraints, constraints.begin() + pair_count, {},
      [&](const Constraint& pair) { return hashes_[pair.first] ^ hashes_[pair.second]; });
  RowList endpoints;
  for (const Constraint& pair : std::span(constraints).first(pair_count))
    endpoints.insert(endpoints.end(), {pair.first, pair.second});
  add_rows(std::move(grouped_rows), size - 2 * pair_count);
  add_rows(std::move(endpoints), size);
  std::ranges::sort(rows_, {}, [&](Index row) { return hashes_[row]; });
  for (Index i = 0; i < std::ssize(rows_); ++i) index_by_hash_[hashes_[rows_[i]]] = i;
}

Index RowSample::find_index(Index row) const {
  const auto entry = index_by_hash_.find(hashes_[row]);
  return entry == index_by_hash_.end() ? -1 : entry->second;
}

void RowSample::add_rows(RowList candidates, Index max_count) {
  if (!rows_.empty()) std::erase_if(candidates, [&](Index row) { return find_index(row) >= 0; });
  for (const Index row : sample_distinct_rows(std::move(candidates), hashes_, max_count)) {
    index_by_hash_[hashes_[row]] = std::ssize(rows_);
    rows_.push_back(row);
  }
}

SampledSupervision RowSample::sample_supervision(const Supervision& supervision, int n_clusters,
                                                 const PreprocessingParameters& parameters) const {
  SampledSupervision result = {Labels(rows_.size(), unlabelled)};
  const auto find_sorted_indices = [&](const RowList& input_rows) {
    RowList indices;
    for (const Index row : input_rows) {
      if (const Index index = find_index(row); index >= 0) indices.push_back(index);
    }
    std::ranges::sort(indices);
    return indices;
  };
  // Two random cycles connect a group well, with a number of must-links linear in its size.
  const auto link_group = [&](RowList group) {
    sort_unique(group);
    for (int cycle = 0; cycle < 2; ++cycle) {
      if (cycle > 0) Rng(0).shuffle(group);
      for (std::size_t i = 0; i < group.size(); ++i)
        add_constraint(result.constraints, group[i], group[(i + 1) % group.size()], true);
    }
  };
  for (const auto& group : supervision.known_groups) link_group(find_sorted_indices(group));
  for (const bool is_must_link : {true, false}) {
    std::vector<Constraint> constraints;
    for (const auto [a, b] : is_must_link ? supervision.must_link : supervision.cannot_link) {
      const Index first = find_index(a), second = find_index(b);
      if (first >= 0 && second >= 0) add_constraint(constraints, first, second, is_must_link);
    }
    subsample_constraints(constraints, std::ssize(rows_), parameters.max_constraints_per_row);
    result.constraints.insert(result.constraints.end(), constraints.begin(), constraints.end());
  }
  const bool has_cluster_per_class =
      supervision.labelled_classes() <= (n_clusters != 0 ? n_clusters : limits::clusters);
  const auto class_rows = group_rows_by_label(supervision.labels, supervision.class_bound());
  RowList max_votes(rows_.size());
  for (std::int32_t class_id = 0; class_id < std::ssize(class_rows); ++class_id) {
    const RowList indices = find_sorted_indices(class_rows[class_id]);
    if (!has_cluster_per_class) link_group(indices);
    if (!has_cluster_per_class || class_rows[class_id].empty()) continue;
    // Duplicate rows take their most frequent label.
    for (Index i = 0, votes = 0; i < std::ssize(indices); ++i) {
      votes = i > 0 && indices[i] == indices[i - 1] ? votes + 1 : 1;
      if (votes <= max_votes[indices[i]]) continue;
      max_votes[indices[i]] = votes;
      result.labels[indices[i]] = result.class_count;
    }
    result.class_ids.push_back(class_id);
    ++result.class_count;
  }
  sort_unique(result.constraints);
  return result;
}

}  // namespace edml::guided
