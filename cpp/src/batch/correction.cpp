#include "batch/correction.hpp"

#include "cluster/prototypes.hpp"
#include "linalg/eigen.hpp"
#include "linalg/principal.hpp"
#include "preprocess/distinct_rows.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace edml::batch {

namespace {

Points gather_points(const Matrix<float>& features, std::span<const Index> rows) {
  return Points(take_rows(features, rows));
}

}  // namespace

std::map<std::int32_t, RowList> group_rows_by_batch(BatchIds batches, Index row_count) {
  require(std::ssize(batches) == row_count, "batches has ", batches.size(), " rows, but X has ",
          row_count);
  std::map<std::int32_t, RowList> groups;
  for (Index i = 0; i < row_count; ++i) {
    require(batches[i] >= no_batch, "a batch id must be at least -1, got ", batches[i], " in row ",
            i);
    groups[batches[i]].push_back(i);
  }
  return groups;
}

Correction::Correction(const Matrix<float>& features, BatchIds batches, std::uint64_t seed,
                       Monitor& monitor) {
  const auto hashes = hash_rows(features, seed, monitor.threads());
  std::vector<RowList> batch_rows;
  for (const auto& [id, rows] : group_rows_by_batch(batches, features.rows())) {
    RowList distinct_rows = sample_distinct_rows(rows, hashes, parameters_.sample_rows);
    if (id == no_batch || std::ssize(distinct_rows) < min_batch_rows) continue;
    batch_ids_.push_back(id);
    batch_rows.push_back(std::move(distinct_rows));
  }
  require(!batch_ids_.empty(), "no batch has the ", min_batch_rows,
          " distinct rows that a correction needs; the batch must be a category with few levels, "
          "such as a donor or a site");
  const Index rows_per_batch = std::max(parameters_.sample_rows / std::ssize(batch_ids_),
                                        parameters_.min_sample_rows_per_batch);
  RowList sampled_rows;
  for (RowList& rows : batch_rows) {
    rows.resize(std::min(std::ssize(rows), rows_per_batch));
    sampled_rows.insert(sampled_rows.end(), rows.begin(), rows.end());
  }
  if (features.cols() > parameters_.max_dimensions) {
    // As many axes as rows would span those rows, and so disclose them.
    const Index max_count = std::ssize(sampled_rows) / (parameters_.min_rows_per_statistic + 1);
    const RowList rows = sample_distinct_rows(sampled_rows, hashes, parameters_.reference_rows);
    axes_ = compute_principal_axes(gather_points(features, rows),
                                   std::min(parameters_.max_dimensions, max_count), monitor)
                .vectors;
    to_components_.assign(axes_);
  }
  std::vector<Points> samples;
  for (const RowList& rows : batch_rows)
    samples.push_back(project_rows(gather_points(features, rows)));
  Rng rng(seed);
  alignment_ = align_batches(samples, rng, parameters_, monitor);
  const Aligner aligner(alignment_);
  for (Index b = 0; b < std::ssize(samples); ++b) samples[b] = aligner.correct_rows(samples[b], b);
  reference_ = quantize(concatenate_points(samples), rng, parameters_, monitor);
  initialize_maps();
}

Correction::Correction(const Archive& archive, Index column_count)
    : batch_ids_(archive.vector<std::int32_t>("batch_ids")) {
  Archive::expect(
      !batch_ids_.empty() && batch_ids_.front() >= 0 &&
          std::ranges::adjacent_find(batch_ids_, std::greater_equal()) == batch_ids_.end(),
      "batch_ids");
  if (archive.has("batch_axes"))
    axes_ = archive.matrix<double>("batch_axes", Archive::any, column_count);
  const Index dimension_count = axes_.empty() ? column_count : axes_.rows();
  alignment_.metric = archive.matrix<double>("batch_metric", dimension_count, dimension_count);
  alignment_.centers = archive.matrix<double>("batch_centers", Archive::any, dimension_count);
  const Index batch_count = std::ssize(batch_ids_), cluster_count = alignment_.centers.rows();
  Archive::expect(cluster_count >= 1 && cluster_count <= limits::clusters, "batch_centers");
  alignment_.inverse_temperature = archive.number<double>("batch_inverse_temperature");
  Archive::expect(alignment_.inverse_temperature > 0 && alignment_.inverse_temperature < 1e15,
                  "batch_inverse_temperature");
  alignment_.shifts = archive.matrix<double>("batch_shifts", batch_count, dimension_count);
  alignment_.offsets =
      archive.matrix<float>("batch_offsets", batch_count * cluster_count, dimension_count);
  reference_.centers =
      load_points(archive, "batch_reference_centers", dimension_count, limits::clusters);
  reference_.weights =
      archive.vector<double>("batch_reference_weights", reference_.centers.count());
  reference_.variances = archive.vector<double>("batch_reference_variances", dimension_count);
  Archive::expect(std::ranges::min(reference_.variances) >= 0, "batch_reference_variances");
  initialize_maps();
}

void Correction::store(Archive& archive) const {
  archive.put_vector("batch_ids", batch_ids_);
  if (!axes_.empty()) archive.put("batch_axes", axes_);
  archive.put("batch_metric", alignment_.metric);
  archive.put("batch_centers", alignment_.centers);
  archive.put_number("batch_inverse_temperature", alignment_.inverse_temperature);
  archive.put("batch_shifts", alignment_.shifts);
  archive.put("batch_offsets", alignment_.offsets);
  archive.put("batch_reference_centers", reference_.centers.to_matrix());
  archive.put_vector("batch_reference_weights", reference_.weights);
  archive.put_vector("batch_reference_variances", reference_.variances);
}

void Correction::initialize_maps() {
  metric_.assign(alignment_.metric);
  if (axes_.empty()) return;
  to_components_.assign(axes_);
  from_components_.assign(from_eigen(as_eigen(axes_).transpose()));
}

Points Correction::project_rows(const Points& rows) const {
  if (axes_.empty()) return rows;
  Points components;
  to_components_.apply(rows, components);
  return components;
}

Points Correction::correct_rows(const Points& rows, const Aligner* aligner, Index batch) const {
  const Points components = project_rows(rows);
  Points corrected;
  metric_.apply(aligner != nullptr ? aligner->correct_rows(components, batch) : components,
                corrected);
  if (axes_.empty()) return corrected;
  // What the axes do not span is kept, as the supervision may find it relevant.
  float* changes = corrected.row(0);
  std::transform(changes, changes + rows.count() * corrected.stride(), components.row(0), changes,
                 std::minus());
  Points result;
  from_components_.apply(corrected, result);
  std::transform(rows.row(0), rows.row(rows.count()), result.row(0), result.row(0), std::plus());
  return result;
}

Labels Correction::apply(Matrix<float>& features, BatchIds batches, Monitor& monitor) const {
  const auto correct_batch = [&](std::span<const Index> rows, const Aligner* aligner, Index batch) {
    parallel_blocks(std::ssize(rows), get_rows_per_block(features.cols()), monitor.threads(),
                    [&](Index first, Index count, int) {
                      const auto block_rows = rows.subspan(first, count);
                      const Points block =
                          correct_rows(gather_points(features, block_rows), aligner, batch);
                      for (Index i = 0; i < count; ++i)
                        std::copy_n(block.row(i), block.dims(), &features(block_rows[i], 0));
                    });
  };
  const Aligner known_aligner(alignment_);
  std::vector<std::uint64_t> hashes;
  Labels uncorrected_batches;
  for (const auto& [id, rows] : group_rows_by_batch(batches, features.rows())) {
    if (const auto known = std::ranges::lower_bound(batch_ids_, id);
        known != batch_ids_.end() && *known == id) {
      correct_batch(rows, &known_aligner, known - batch_ids_.begin());
      continue;
    }
    RowList sample;
    if (id != no_batch) {
      if (hashes.empty()) hashes = hash_rows(features, 0, monitor.threads());
      sample = sample_distinct_rows(rows, hashes, parameters_.reference_rows);
    }
    if (std::ssize(sample) < min_batch_rows) {
      if (id != no_batch) uncorrected_batches.push_back(id);
      correct_batch(rows, nullptr, 0);
      continue;
    }
    Rng rng(0);
    const Alignment alignment = align_to_reference(project_rows(gather_points(features, sample)),
                                                   reference_, rng, parameters_, monitor);
    monitor.throw_if_interrupted();
    const Aligner aligner(alignment);
    correct_batch(rows, &aligner, 0);
  }
  return uncorrected_batches;
}

}  // namespace edml::batch
