#include "learners/multi_label/discovery.hpp"

#include "linalg/rowwise.hpp"

namespace edml::multi_label {

Matrix<float> find_unexplained_clusters(const Labels& clusters, const TrainingSet& set,
                                        const Matrix<float>& class_logits,
                                        const GuidedOptions& options) {
  const Index cluster_count = std::ranges::max(clusters) + 1, class_count = set.targets.cols();
  const Labels sample_clusters = take(clusters, set.sample_rows);
  std::vector<Index> sizes(cluster_count), unexplained_sizes(cluster_count);
  for (Index i = 0; i < std::ssize(sample_clusters); ++i) {
    ++sizes[sample_clusters[i]];
    if (class_count == 0 || std::ranges::max(class_logits.row(i)) < 0)
      ++unexplained_sizes[sample_clusters[i]];
  }
  RowList selected = make_index_range(cluster_count);
  std::ranges::stable_sort(selected, std::greater(),
                           [&](Index cluster) { return unexplained_sizes[cluster]; });
  if (options.n_clusters != 0) {
    selected.resize(std::min(cluster_count, options.n_clusters - class_count));
  } else if (options.resolution == 0) {
    selected.clear();
  } else if (class_count > 0) {
    std::vector<bool> has_label(cluster_count);
    for (const Index row : set.labeled_rows) has_label[clusters[row]] = true;
    std::erase_if(selected, [&](Index cluster) {
      return has_label[cluster] || 2 * unexplained_sizes[cluster] <= sizes[cluster];
    });
  }
  return take_columns(encode_one_hot(sample_clusters, cluster_count), selected);
}

}  // namespace edml::multi_label
