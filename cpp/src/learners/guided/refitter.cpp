#include "learners/guided/refitter.hpp"

#include "learners/guided/training_loop.hpp"

namespace edml::guided {

Refitter::Refitter(DataView data, GuidedOptions options, int threads,
                   const GuidedParameters& parameters)
    : data_(data),
      options_(std::move(options)),
      parameters_(parameters),
      row_sample_(data, {}, data.rows(), options_.seed, parameters_.preprocessing, threads),
      evidence_(sample_evidence(options_.class_evidence, row_sample_.rows())),
      scaling_selector_(data, row_sample_.rows(), options_, parameters_, threads) {
  for (const Scaling& scaling : scaling_selector_.candidates()) {
    scaled_samples_.try_emplace(&scaling, data_, row_sample_.rows(), scaling,
                                parameters_.preprocessing, threads);
  }
}

FoldPrediction Refitter::operator()(const Supervision& supervision, const Control& control) const {
  Monitor monitor(control);
  const SampledSupervision sampled_supervision =
      row_sample_.sample_supervision(supervision, options_.n_clusters, parameters_.preprocessing);
  const ScaledSample& sample =
      scaled_samples_.at(&scaling_selector_.select_scaling(sampled_supervision, control.threads));
  const FitContext context = {sample, sampled_supervision, parameters_, monitor,
                              options_.n_clusters};
  const DiscoveryOptions discovery_options = {
      .n_clusters = options_.n_clusters, .resolution = options_.resolution, .use_consensus = false};
  const TrainingResult training = run_training_loop(context, discovery_options, evidence_);
  const Responsibilities& responsibilities = training.responsibilities;
  const Labels assignments = argmax(responsibilities);
  FoldPrediction prediction;
  for (Index row = 0; row < data_.rows(); ++row) {
    const Index index = row_sample_.find_index(row);
    const auto cluster = assignments[index];
    prediction.clusters.push_back(cluster);
    prediction.classes.push_back(cluster < std::ssize(training.cluster_classes)
                                     ? training.cluster_classes[cluster]
                                     : unlabelled);
    prediction.confidences.push_back(responsibilities(index, cluster));
  }
  return prediction;
}

}  // namespace edml::guided
