#include "learners/guided/warm_start.hpp"

#include "preprocess/distinct_rows.hpp"

namespace edml::guided {

Supervision add_warm_start_labels(DataView data, Supervision supervision,
                                  const GuidedOptions& options, int threads) {
  // Every class is sampled at one rate, which leaves most rows free to change their cluster.
  constexpr Index min_rows_per_label = 10, max_label_count = 1000, min_labels_per_class = 5;
  if (options.start.empty()) return supervision;
  const int class_bound = std::ranges::max(options.start_classes) + 1;
  const auto labeled_rows =
      group_rows_by_label(supervision.labels, std::max(class_bound, supervision.class_bound()));
  Labels previous_classes(data.rows(), unlabelled);
  for (Index row = 0; row < data.rows(); ++row) {
    if (options.start[row] < 0 || (!supervision.labels.empty() && supervision.labels[row] >= 0))
      continue;
    const auto previous_class = options.start_classes[options.start[row]];
    if (previous_class >= 0 && labeled_rows[previous_class].empty())
      previous_classes[row] = previous_class;
  }
  auto class_rows = group_rows_by_label(previous_classes, class_bound);
  std::erase_if(class_rows, [](const RowList& rows) { return rows.empty(); });
  std::ranges::stable_sort(class_rows, std::greater(), &RowList::size);
  if (options.n_clusters != 0) {
    class_rows.resize(std::clamp<Index>(options.n_clusters - supervision.labelled_classes(), 0,
                                        std::ssize(class_rows)));
  }
  if (class_rows.empty()) return supervision;

  // With the seed of the fit, these rows would be the first of its sample, and so bias its subsets.
  const auto hashes = hash_rows(data, ~options.seed, threads);
  const Index rows_per_label = std::max(min_rows_per_label, data.rows() / max_label_count);
  supervision.labels.resize(data.rows(), unlabelled);
  for (const RowList& rows : class_rows) {
    const Index count = std::max(std::ssize(rows) / rows_per_label, min_labels_per_class);
    for (const Index row : sample_distinct_rows(rows, hashes, count))
      supervision.labels[row] = previous_classes[row];
  }
  return supervision;
}

}  // namespace edml::guided
