#include "learners/multi_label/training_set.hpp"

#include "learners/guided/preprocessing/sparse_reduction.hpp"
#include "learners/multi_label/descriptor_prior.hpp"
#include "preprocess/distinct_rows.hpp"
#include "support/require.hpp"

namespace edml::multi_label {

namespace {

/// Keeps the leading `rows` that, with their passages, number at most `max_instances`.
void limit_instance_count(const std::optional<Passages>& passages, Index max_instances,
                          RowList& rows) {
  Index row_count = 0;
  for (Index total = 0; row_count < std::ssize(rows) && total < max_instances; ++row_count) {
    const auto [first, end] = find_passage_range(passages, rows[row_count]);
    total += 1 + end - first;
  }
  rows.resize(row_count);
}

Matrix<float> encode_targets(const MultiLabelSupervision& supervision, const RowList& rows) {
  Matrix<float> targets(std::ssize(rows), supervision.class_count);
  for (Index i = 0; i < targets.rows(); ++i) {
    const auto index =
        std::ranges::lower_bound(supervision.rows, rows[i]) - supervision.rows.begin();
    for (const auto class_index : supervision.classes[index]) targets(i, class_index) = 1;
  }
  return targets;
}

}  // namespace

void check_arguments(Index row_count, Index column_count, const MultiLabelSupervision& supervision,
                     const GuidedOptions& options) {
  const auto& [class_count, rows, classes, descriptors, constraints] = supervision;
  require(class_count >= 0 && class_count <= limits::clusters, "class_count must be from 0 to ",
          limits::clusters, ", got ", class_count);
  require(rows.size() == classes.size(), "classes has ", classes.size(), " lists, but rows has ",
          rows.size(), " indices");
  require(rows.empty() || (std::ranges::adjacent_find(rows, std::greater_equal()) == rows.end() &&
                           rows.front() >= 0 && rows.back() < row_count),
          "the labelled rows must be increasing indices from 0 to ", row_count - 1);
  for (const Labels& row_classes : classes) {
    for (const auto index : row_classes) {
      require(index >= 0 && index < class_count, "classes must hold indices from 0 to ",
              class_count - 1, ", got ", index);
    }
  }
  require(descriptors.empty() ||
              (descriptors.rows() == class_count && descriptors.cols() == column_count),
          "descriptors must have shape (", class_count, ", ", column_count, "), got (",
          descriptors.rows(), ", ", descriptors.cols(), ")");
  constraints.check(row_count);
  require(constraints.labels.empty(), "constraints.labels must be empty; use rows and classes");
  require(options.start.empty(), "a multi-label fit has no warm start, so start must be empty");
  require(options.n_clusters == 0 || options.n_clusters >= class_count, "n_clusters is ",
          options.n_clusters, ", but each of the ", class_count,
          " classes of a multi-label fit is a cluster; set it to at least that");
  require(options.resolution >= 0 && std::isfinite(options.resolution),
          "resolution must be finite and at least 0, got ", options.resolution);
  require(options.resolution > 0 || options.n_clusters != 0 || class_count > 0,
          "resolution=0 discovers no clusters, and there are no labels; supply labels, or set "
          "resolution above 0");
  require(options.sample_size >= 100, "sample_size must be at least 100, got ",
          options.sample_size);
  for (const auto [first, end] : options.embeddings) {
    require(first >= 0 && first < end && end <= column_count,
            "embeddings must be non-empty column ranges within [0, ", column_count, ")");
  }
}

TrainingSet make_training_set(DataView data, const MultiLabelSupervision& supervision,
                              const std::optional<Passages>& passages, const GuidedOptions& options,
                              const Parameters& parameters, Monitor& monitor) {
  check_shape(data);
  check_arguments(data.rows(), data.cols(), supervision, options);
  check_passages(data, passages);
  const int threads = monitor.threads();
  const auto hashes = hash_rows(data, options.seed, threads);
  RowList sample_rows =
      sample_distinct_rows(make_index_range(data.rows()), hashes,
                           std::min(options.sample_size, parameters.max_sample_rows));
  TrainingSet set = {FeatureMap(data, sample_rows, options, parameters.features, monitor)};
  limit_instance_count(passages, parameters.max_sample_instances, sample_rows);
  set.sample = make_bags(set.feature_map, data, passages, sample_rows, threads);
  set.sample_rows = std::move(sample_rows);

  // Equal rows are adjacent in hash order, so few of them straddle cross-validation folds.
  set.labeled_rows = supervision.rows;
  std::ranges::stable_sort(set.labeled_rows, {}, [&](Index row) { return hashes[row]; });
  set.labeled_rows.resize(std::min(std::ssize(set.labeled_rows), options.sample_size));
  set.labeled = make_bags(set.feature_map, data, passages, set.labeled_rows, threads);
  RowList sample_indices(data.rows(), -1);
  for (Index i = 0; const Index row : set.sample_rows) sample_indices[row] = i++;
  set.labeled_sample_indices = take(sample_indices, set.labeled_rows);
  set.targets = encode_targets(supervision, set.labeled_rows);
  set.prior = make_constant_prior(set.targets, set.feature_map.get_linear_count());
  if (set.labeled_rows.empty()) {
    // Nothing supports a class without a descriptor.
    std::ranges::fill(set.prior.offsets, parameters.unsupported_log_odds);
  }
  apply_descriptors(supervision.descriptors, set.feature_map, set.sample, parameters, threads,
                    set.prior);
  return set;
}

DenseArguments densify_arguments(SparseView data, const MultiLabelSupervision& supervision,
                                 const GuidedOptions& options, Monitor& monitor) {
  check_arguments(data.rows(), data.cols(), supervision, options);
  DenseArguments dense = {.supervision = supervision, .options = options};
  if (sparse::is_narrow(data)) {
    dense.narrow_rows = to_dense_rows(data, 0, data.rows());
    return dense;
  }
  const Reduction& reduction =
      dense.reduction.emplace(sparse::learn_reduction(data, options, monitor));
  dense.reduced_rows = reduction.apply(data, monitor.threads());
  dense.options.one_unit = true;
  dense.options.embeddings.clear();
  if (const Matrix<double>& descriptors = supervision.descriptors; !descriptors.empty()) {
    dense.supervision.descriptors =
        copy_rows(reduction.apply(DataView(descriptors), 0, descriptors.rows()).view(),
                  make_index_range(descriptors.rows()));
  }
  return dense;
}

}  // namespace edml::multi_label
