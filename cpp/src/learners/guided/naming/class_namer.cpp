#include "learners/guided/naming/class_namer.hpp"

#include <cmath>

#include "learners/guided/naming/matching.hpp"
#include "learners/guided/naming/score_fusion.hpp"

namespace edml::guided {

namespace {

/// Prior log-odds that names are uninformative: low for a codebook, and high for other labels.
constexpr double entry_null_log_odds = -3, label_null_log_odds = 3;

bool is_constant_column(const Scores& scores, Index column) {
  for (Index i = 1; i < scores.rows(); ++i) {
    if (scores(i, column) != scores(0, column)) return false;
  }
  return true;
}

}  // namespace

ClassNamer::ClassNamer(const FitContext& context, const SampledEvidence& evidence)
    : context_(context),
      parameters_(context.parameters.naming),
      evidence_(evidence),
      cluster_classes_(context.supervision.class_ids) {
  RowList ids;
  Labels class_columns(cluster_classes_.size(), unlabelled);
  for (Index id = 0; id < evidence.scores.cols(); ++id) {
    const Index cluster = std::ranges::find(cluster_classes_, id) - cluster_classes_.begin();
    const bool has_labels = cluster < std::ssize(cluster_classes_);
    if ((!has_labels && id >= evidence.entry_count) || is_constant_column(evidence.scores, id))
      continue;
    if (has_labels) class_columns[cluster] = static_cast<std::int32_t>(ids.size());
    ids.push_back(id);
    classes_.push_back({id, has_labels ? cluster : -1});
  }
  if (classes_.empty()) return;
  for (const auto label : context.supervision.labels)
    labels_.push_back(label < 0 ? unlabelled : class_columns[label]);
  // The scores are not centred, as a name's mean score is evidence of its class's size.
  scores_ = scale_scores(take_columns(evidence.scores, ids));
  inverse_temperature_ = fit_fusion_temperature(
      make_prior_logits(labels_, scores_.cols()), scores_, labels_, parameters_.inverse_temperature,
      evidence.entry_count > 0 ? entry_null_log_odds : label_null_log_odds);

  // A name is ignored if its labelled rows score below the mean, by a standard deviation in total.
  const Scores centered = center_scores(scores_);
  std::vector<double> label_scores(classes_.size());
  for (Index i = 0; i < centered.rows(); ++i) {
    if (labels_[i] >= 0) label_scores[labels_[i]] += centered(i, labels_[i]);
  }
  RowList columns = make_index_range(inverse_temperature_ > 0 ? scores_.cols() : 0);
  std::erase_if(columns, [&](Index c) { return label_scores[c] < -1; });
  select_classes(columns);
}

void ClassNamer::select_classes(const RowList& columns) {
  Labels new_columns(classes_.size(), unlabelled);
  for (std::int32_t c = 0; c < std::ssize(columns); ++c) new_columns[columns[c]] = c;
  for (auto& label : labels_) label = label < 0 ? unlabelled : new_columns[label];
  classes_ = take(classes_, columns);
  scores_ = take_columns(scores_, columns);
}

Responsibilities ClassNamer::find_clusters(const Points& points, const LocalGeometry& geometry,
                                           DiscoveryOptions options) {
  const Index labeled_count = context_.supervision.class_count, entry_count = evidence_.entry_count;
  const int threads = context_.monitor.threads();
  const Index named_count = entry_count + std::ranges::count_if(cluster_classes_, [&](auto id) {
                              return id >= entry_count;
                            });
  Index discovered_count = options.resolution == 0 ? 0 : -1;
  if (options.n_clusters > 0) discovered_count = options.n_clusters - named_count;
  // Discovery gets a cluster for each entry, unless the entries are to take all rows or none.
  if (entry_count > 0 && (discovered_count == 0 || (discovered_count > 0 && classes_.empty())))
    options.n_clusters = std::max<Index>(labeled_count + discovered_count, 1);
  Responsibilities discovered = discover_clusters(points, geometry, context_, options);
  if (classes_.empty()) return discovered;

  const Labels assignments = argmax(discovered, threads);
  const RandomWalk walk(geometry.graph, assignments);
  // With few rows per class, most of a row's neighbours have other classes.
  NamingParameters parameters = parameters_;
  parameters.neighbor_weight *= static_cast<double>(points.count()) /
                                static_cast<double>(points.count() + 3 * scores_.cols());
  RowList ids, columns;
  for (const ScoredClass& scored : classes_) ids.push_back(scored.id);
  const Scores matches = compute_matches(take_columns(evidence_.scores, ids), evidence_.min_score,
                                         walk, parameters, threads);
  for (Index c = 0; c < matches.cols(); ++c) {
    if (classes_[c].cluster >= 0 || !is_constant_column(matches, c)) columns.push_back(c);
  }
  // The rows need a class even if none matches them.
  if (columns.empty() && labeled_count == 0 && discovered_count == 0)
    columns = make_index_range(matches.cols());
  select_classes(columns);
  if (classes_.empty()) {
    options.n_clusters = std::max<Index>(labeled_count + discovered_count, 1);
    return discovered_count > 0 ? discover_clusters(points, geometry, context_, options)
                                : discovered;
  }
  const Responsibilities probabilities =
      classify_rows(points, scores_, labels_, inverse_temperature_, walk, parameters, threads);
  Labels best_columns = argmax(probabilities, threads);
  // Only a codebook's entries take rows from discovered clusters.
  std::vector<float> row_matches;
  for (Index i = 0; i < points.count(); ++i) {
    const Index c = best_columns[i];
    row_matches.push_back(classes_[c].id < entry_count ? matches(i, columns[c]) : 0);
  }
  const Labels new_clusters = select_discovered_rows(
      assignments, discovered.cols(), row_matches,
      entry_count > 0 ? discovered_count : discovered.cols() - labeled_count);

  // A labelled class without evidence keeps its rows.
  std::vector<bool> is_scored(labeled_count), has_rows(classes_.size());
  for (const ScoredClass& scored : classes_) {
    if (scored.cluster >= 0) is_scored[scored.cluster] = true;
  }
  for (Index i = 0; i < points.count(); ++i) {
    if (new_clusters[i] >= 0 || (assignments[i] < labeled_count && !is_scored[assignments[i]]))
      best_columns[i] = -1;
    if (best_columns[i] >= 0) has_rows[best_columns[i]] = true;
  }
  for (Index c = 0; c < std::ssize(classes_); ++c) {
    if (classes_[c].cluster >= 0 || !has_rows[c]) continue;
    classes_[c].cluster = std::ssize(cluster_classes_);
    cluster_classes_.push_back(static_cast<std::int32_t>(classes_[c].id));
  }
  const Index class_count = std::ssize(cluster_classes_);
  Responsibilities targets(points.count(), class_count + std::ranges::max(new_clusters) + 1);
  for (Index i = 0; i < targets.rows(); ++i) {
    if (best_columns[i] < 0) {
      targets(i, new_clusters[i] >= 0 ? class_count + new_clusters[i] : assignments[i]) = 1;
      continue;
    }
    for (Index c = 0; c < probabilities.cols(); ++c) {
      if (classes_[c].cluster >= 0) targets(i, classes_[c].cluster) = probabilities(i, c);
    }
  }
  normalize_rows(targets);
  select_pseudo_labels(best_columns);
  columns = make_index_range(scores_.cols());
  std::erase_if(columns, [&](Index c) { return classes_[c].cluster < 0; });
  select_classes(columns);
  return targets;
}

Labels ClassNamer::select_discovered_rows(const Labels& assignments, Index cluster_count,
                                          const std::vector<float>& matches,
                                          Index discovered_count) const {
  // A row's match is shrunk towards its cluster's mean, so that clusters tend to stay whole.
  constexpr double cluster_weight = 0.3;
  std::vector<std::pair<double, RowList>> clusters;
  auto members = group_rows_by_label(assignments, cluster_count);
  for (RowList& rows : std::span(members).subspan(context_.supervision.class_count)) {
    const auto row_count = static_cast<double>(rows.size());
    double mean = 0;
    for (const Index row : rows) mean += matches[row] / row_count;
    if (discovered_count < 0) {
      std::erase_if(rows, [&](Index row) {
        return std::lerp(double{matches[row]}, mean, cluster_weight) >= parameters_.min_match;
      });
      if (static_cast<double>(rows.size()) < parameters_.min_unmatched_fraction * row_count)
        continue;
    }
    if (!rows.empty()) clusters.emplace_back(mean, std::move(rows));
  }
  std::ranges::sort(clusters);
  if (discovered_count >= 0) clusters.resize(std::min(discovered_count, std::ssize(clusters)));
  Labels new_clusters(assignments.size(), -1);
  for (std::int32_t cluster = 0; cluster < std::ssize(clusters); ++cluster) {
    for (const Index row : clusters[cluster].second) new_clusters[row] = cluster;
  }
  return new_clusters;
}

void ClassNamer::select_pseudo_labels(const Labels& columns) {
  const SampledSupervision& supervision = context_.supervision;
  Scores centered = center_scores(scores_);
  const auto class_rows = group_rows_by_label(columns, centered.cols());
  for (Index c = 0; c < centered.cols(); ++c) {
    // Rows rank by their score plus its margin over the other names, in decreasing order.
    std::vector<std::pair<float, Index>> candidates;
    for (const Index row : class_rows[c]) {
      const float score = std::exchange(centered(row, c), -HUGE_VALF),
                  margin =
                      centered.cols() > 1 ? score - std::ranges::max(centered.row(row)) : score;
      if (supervision.labels[row] < 0 &&
          (margin > 0 || classes_[c].cluster >= supervision.class_count))
        candidates.emplace_back(-score - margin, row);
    }
    std::ranges::sort(candidates);
    candidates.resize(std::min(std::ssize(candidates), parameters_.pseudo_labels_per_class));
    for (const auto& [rank, row] : candidates) pseudo_labels_.push_back({row, classes_[c].cluster});
  }
}

SampledSupervision ClassNamer::add_pseudo_labels(SampledSupervision supervision) const {
  supervision.class_ids = cluster_classes_;
  supervision.class_count = static_cast<int>(cluster_classes_.size());
  for (const auto [row, cluster] : pseudo_labels_) {
    if (supervision.labels[row] < 0) supervision.labels[row] = static_cast<std::int32_t>(cluster);
  }
  return supervision;
}

Responsibilities ClassNamer::apply_scores(Responsibilities leave_one_out,
                                          const Graph& graph) const {
  // Without it, the scores could not overturn a confident error.
  constexpr double probability_floor = 0.02;
  if (classes_.size() < 2) return leave_one_out;
  RowList clusters;
  for (const ScoredClass& scored : classes_) clusters.push_back(scored.cluster);
  const Responsibilities named = take_columns(leave_one_out, clusters);
  Responsibilities conditional = named;
  normalize_rows(conditional);
  const Scores logits = compute_smoothed_log(std::move(conditional), probability_floor);
  const Scores scores = RandomWalk(graph, argmax(leave_one_out))
                            .smooth_values(scores_, 0.5, context_.monitor.threads());
  conditional = fuse_scores(
      logits, scores,
      fit_fusion_temperature(logits, scores, labels_, inverse_temperature_, entry_null_log_odds));
  for (Index i = 0; i < named.rows(); ++i) {
    const float total = std::reduce(named.row(i).begin(), named.row(i).end());
    for (Index c = 0; c < named.cols(); ++c)
      leave_one_out(i, clusters[c]) = total * conditional(i, c);
  }
  return leave_one_out;
}

}  // namespace edml::guided
