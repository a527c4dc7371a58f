#include "learners/guided/cross_validator.hpp"

#include <bit>

#include "preprocess/distinct_rows.hpp"
#include "supervision/sampling.hpp"
#include "support/parallel.hpp"

namespace edml::guided {

namespace {

/// Returns the supervised rows that a fit samples, and then a fraction of its other rows. Each part
/// is in hash order. Identical rows with one label count once, as they may be copies. If their
/// labels differ, they are independent observations, and all are kept.
RowList select_fold_rows(DataView data, const Supervision& supervision,
                         const GuidedOptions& options, const PreprocessingParameters& parameters,
                         int threads) {
  // Five refits on a fifth of the rows cost about as much as one fit. The minimums keep the
  // clusters detectable.
  constexpr Index subsampling_factor = 5, min_rows = 800, min_rows_per_cluster = 8;
  const Index sample_size = compute_sample_size(options, data.cols(), supervision, parameters),
              cluster_count = std::max(options.n_clusters, supervision.labelled_classes());
  const RowSample sample(data, supervision, sample_size, options.seed, parameters, threads);
  const auto get_label = [&](Index row) {
    return supervision.labels.empty() ? unlabelled : supervision.labels[row];
  };
  const RowList linked_rows = find_supervised_rows(
      {{}, supervision.must_link, supervision.cannot_link, supervision.known_groups}, data.rows());
  std::vector<RowList> supervised_duplicates(sample.rows().size());
  for (const Index row : find_supervised_rows(supervision, data.rows())) {
    if (const Index index = sample.find_index(row); index >= 0)
      supervised_duplicates[index].push_back(row);
  }
  RowList rows;
  for (RowList& duplicates : supervised_duplicates) {
    std::ranges::stable_sort(duplicates, {}, get_label);
    for (const Index row : duplicates) {
      if (row == duplicates.front() ||
          get_label(duplicates.front()) != get_label(duplicates.back()) ||
          std::ranges::binary_search(linked_rows, row))
        rows.push_back(row);
    }
  }
  const Index distinct_count = std::ssize(sample.rows());
  const Index max_row_count =
      std::ssize(rows) + std::max({std::min(sample_size, distinct_count) / subsampling_factor,
                                   min_rows, min_rows_per_cluster * cluster_count});
  for (Index index = 0; index < distinct_count && std::ssize(rows) < max_row_count; ++index) {
    if (supervised_duplicates[index].empty()) rows.push_back(sample.rows()[index]);
  }
  return rows;
}

}  // namespace

CrossValidator::CrossValidator(DataView data, const Supervision& supervision, GuidedOptions options,
                               const GuidedParameters& parameters, int threads)
    : options_(std::move(options)),
      parameters_(parameters),
      input_rows_(select_fold_rows(data, supervision, options_, parameters.preprocessing, threads)),
      data_(copy_rows(data, input_rows_)),
      supervision_(restrict_supervision(supervision, data.rows(), input_rows_)),
      rng_(options_.seed, 1),
      folds_(supervision_, data_.rows(), validation_fold_count, rng_) {
  ClassEvidence& evidence = options_.class_evidence;
  if (!evidence.score_rows) return;
  evidence.score_rows = [scores = sample_evidence(evidence, input_rows_).scores](auto rows) {
    return take_rows(scores, rows);
  };
}

std::uint64_t CrossValidator::compute_fingerprint(int threads) const {
  // FNV-1a on 64-bit words, with a rotation so that high bits reach the low ones.
  std::uint64_t fingerprint = 0xcbf29ce484222325;
  const auto add = [&](auto... values) {
    ((fingerprint =
          std::rotl(fingerprint ^ static_cast<std::uint64_t>(values), 29) * 0x100000001b3),
     ...);
  };
  const auto add_pairs = [&](const std::vector<Pair>& pairs) {
    add(pairs.size());
    for (const auto [first, second] : pairs) add(first, second);
  };
  add(options_.n_clusters, options_.seed, options_.sample_size,
      std::bit_cast<std::uint64_t>(options_.resolution), options_.profiles, options_.one_unit);
  add_pairs(options_.embeddings);
  for (const auto hash : hash_rows(data_, options_.seed, threads)) add(hash);
  for (const auto label : supervision_.labels) add(label);
  add_pairs(supervision_.must_link);
  add_pairs(supervision_.cannot_link);
  for (const RowList& group : supervision_.known_groups) {
    add(group.size());
    for (const Index row : group) add(row);
  }
  const SampledEvidence evidence =
      sample_evidence(options_.class_evidence, make_index_range(data_.rows()));
  add(evidence.entry_count, std::bit_cast<std::uint64_t>(evidence.min_score));
  for (const float score : evidence.scores.values()) add(std::bit_cast<std::uint32_t>(score));
  return fingerprint;
}

std::vector<FoldPrediction> CrossValidator::fit_folds(
    int first_fold, int end_fold, const Control& fold_control,
    const std::function<bool(int)>& on_progress) const {
  // If rows x clusters exceeds this, the folds run sequentially, which bounds the memory.
  constexpr Index max_concurrent_responsibilities = 10'000'000;
  if (first_fold >= end_fold) return {};
  const Refitter refitter(data_, options_, fold_control.threads, parameters_);
  const Index cluster_count = std::max(options_.n_clusters, supervision_.labelled_classes());
  const int concurrency = data_.rows() * cluster_count <= max_concurrent_responsibilities
                              ? resolve_thread_count(fold_control.threads)
                              : 1;
  std::vector<FoldPrediction> predictions(end_fold - first_fold);
  // Batches of `concurrency` folds: a final batch of one fold can use all the threads itself.
  for (int first = first_fold; first < end_fold; first += concurrency) {
    const int count = std::min(concurrency, end_fold - first);
    parallel_for(count, count, [&](Index i, int) {
      const int fold = first + static_cast<int>(i);
      predictions[fold - first_fold] = refitter(folds_.make_training_set(fold), fold_control);
    });
    if (!on_progress(first + count)) return {};
  }
  return predictions;
}

}  // namespace edml::guided
