#include "learners/guided/diagnostics/label_errors.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace edml::guided {

namespace {

class LabelErrorScorer {
 public:
  LabelErrorScorer(DataView data, const GuidedResult& result,
                   const LeaveOneOutPredictions& predictions)
      : data_(data),
        result_(result),
        predictions_(predictions),
        null_coassignment_(
            compute_same_cluster_probability(compute_column_sums(predictions.responsibilities))) {}

  /// Returns true if the model satisfies `annotation` without having been trained on its rows.
  bool is_satisfied_out_of_sample(const Suspect& annotation) const {
    const auto [first, second] = annotation.rows;
    if (find_sample_index(first) >= 0 || find_sample_index(second) >= 0) return false;
    if (annotation.kind == Suspect::Kind::Label)
      return result_.model->cluster_classes()[result_.labels[first]] == annotation.given;
    return (result_.labels[first] == result_.labels[second]) ==
           (annotation.kind == Suspect::Kind::MustLink);
  }

  /// Sets each annotation's error probability if it exceeds the noise rate, and otherwise leaves 0.
  void score_annotations(std::span<Suspect> annotations) const {
    RowList rows;
    for (const Suspect& annotation : annotations) {
      rows.push_back(annotation.rows[0]);
      if (annotation.kind != Suspect::Kind::Label) rows.push_back(annotation.rows[1]);
    }
    Responsibilities responsibilities = predict_responsibilities(rows);
    Index next_row = 0;
    for (Suspect& annotation : annotations) {
      const auto first = responsibilities.row(next_row++);
      if (annotation.kind == Suspect::Kind::Label) {
        score_label(annotation, first);
        continue;
      }
      const double coassignment = compute_coassignment(first, responsibilities.row(next_row++));
      const double noise_rate = predictions_.noise.constraints;
      const double error_probability = compute_constraint_error_probability(
          annotation.kind == Suspect::Kind::MustLink, coassignment, null_coassignment_, noise_rate);
      if (error_probability > noise_rate) annotation.probability = error_probability;
    }
  }

 private:
  Index find_sample_index(Index row) const { return predictions_.row_sample.find_index(row); }

  /// Returns leave-one-out probabilities for sampled rows, and the model's for the others.
  Responsibilities predict_responsibilities(const RowList& rows) const {
    Responsibilities responsibilities(std::ssize(rows), result_.model->n_clusters());
    RowList unsampled_indices;
    for (Index i = 0; i < responsibilities.rows(); ++i) {
      const Index sample_index = find_sample_index(rows[i]);
      if (sample_index < 0) {
        unsampled_indices.push_back(i);
        continue;
      }
      for (Index c = 0; c < responsibilities.cols(); ++c) {
        const Index column = predictions_.cluster_columns[c];
        responsibilities(i, c) =
            column < 0 ? 0 : predictions_.responsibilities(sample_index, column);
      }
    }
    const auto probabilities = result_.model->predict_proba(
        copy_rows(data_, take(rows, unsampled_indices)), {.threads = 1});
    for (Index i = 0; i < probabilities.rows(); ++i)
      std::ranges::copy(probabilities.row(i), responsibilities.row(unsampled_indices[i]).begin());
    return responsibilities;
  }

  /// Also suggests the class of the most probable other cluster. Overwrites `responsibilities`.
  void score_label(Suspect& annotation, std::span<float> responsibilities) const {
    const Labels& classes = result_.model->cluster_classes();
    const Index cluster = std::ranges::find(classes, annotation.given) - classes.begin();
    if (cluster == std::ssize(classes) || classes.size() < 2) return;
    const double error_probability = compute_label_error_probability(
        responsibilities[cluster], std::ssize(classes), predictions_.noise.labels);
    if (error_probability <= predictions_.noise.labels) return;
    responsibilities[cluster] = -1;
    annotation.probability = error_probability;
    annotation.suggested =
        classes[std::ranges::max_element(responsibilities) - responsibilities.begin()];
  }

  DataView data_;
  const GuidedResult& result_;
  const LeaveOneOutPredictions& predictions_;
  double null_coassignment_;
};

}  // namespace

std::vector<Suspect> find_label_errors(DataView data, const Supervision& supervision,
                                       const GuidedResult& result,
                                       const LeaveOneOutPredictions& predictions, int threads) {
  const LabelErrorScorer scorer(data, result, predictions);
  std::vector<Suspect> candidates;
  const auto add_candidate = [&](const Suspect& annotation) {
    if (!scorer.is_satisfied_out_of_sample(annotation)) candidates.push_back(annotation);
  };
  for (const auto& rows : group_rows_by_label(supervision.labels, supervision.class_bound())) {
    if (rows.size() < 2) continue;  // A class's only label has no leave-one-out prediction.
    for (const Index row : rows)
      add_candidate({.rows = {row, row}, .given = supervision.labels[row]});
  }
  for (const Constraint& constraint : collect_unique_constraints(supervision)) {
    add_candidate({constraint.same ? Suspect::Kind::MustLink : Suspect::Kind::CannotLink,
                   {constraint.first, constraint.second}});
  }
  parallel_blocks(std::ssize(candidates), get_rows_per_block(data.cols()), threads,
                  [&](Index first, Index count, int) {
                    scorer.score_annotations(std::span(candidates).subspan(first, count));
                  });
  std::erase_if(candidates, [](const Suspect& candidate) { return candidate.probability == 0; });
  std::ranges::stable_sort(candidates, std::greater(), &Suspect::probability);
  return candidates;
}

}  // namespace edml::guided
