#include "edml/model.hpp"

#include "edml/limits.hpp"
#include "linalg/sparse.hpp"
#include "simd/multiply.hpp"
#include "support/monitor.hpp"
#include "support/require.hpp"

namespace edml {

Matrix<double> Model::metric() const {
  require(columns() <= limits::metric_columns, "the full metric on ", columns(),
          " columns exceeds the limit of ", limits::metric_columns,
          "; use transform or the feature importances");
  const Matrix<double> factor = components();
  return compute_product(as_transposed(factor), as_strided(factor), 0);
}

DataView Model::read_block(DataView data, Index first, Index count,
                           Matrix<double>& /*storage*/) const {
  return data.slice(first, count);
}

DataView Model::read_block(SparseView data, Index first, Index count,
                           Matrix<double>& storage) const {
  return storage = to_dense_rows(data, first, count);
}

template <class View>
void Model::for_each_read_block(View data, const Control& control, const BlockUse& callback) const {
  require(data.cols() == columns(), "X has ", data.cols(), " features, but the model is expecting ",
          columns(), " features as input; pass the columns that it was fitted on");
  Monitor monitor(control);
  const Index rows_per_block = get_rows_per_block(std::max<Index>(columns(), n_clusters() / 4));
  parallel_blocks(data.rows(), rows_per_block, control.threads, [&](Index first, Index count, int) {
    monitor.throw_if_interrupted();
    Matrix<double> storage;
    callback(read_block(data, first, count, storage), first);
  });
}

void Model::for_each_block(DataView data, const Control& control, const BlockUse& callback) const {
  for_each_read_block(data, control, callback);
}

void Model::predict(DataView data, std::int32_t* out, const Control& control) const {
  for_each_block(data, control,
                 [&](DataView block, Index first) { predict_block(block, out + first); });
}

void Model::predict_proba(DataView data, double* out, const Control& control) const {
  for_each_block(data, control, [&](DataView block, Index first) {
    predict_proba_block(block, out + first * n_clusters());
  });
}

void Model::transform(DataView data, double* out, const Control& control) const {
  for_each_block(data, control, [&](DataView block, Index first) {
    transform_block(block, out + first * dimensions());
  });
}

Labels Model::predict(DataView data, const Control& control) const {
  Labels result(data.rows());
  predict(data, result.data(), control);
  return result;
}

Matrix<double> Model::predict_proba(DataView data, const Control& control) const {
  Matrix<double> result(data.rows(), n_clusters());
  predict_proba(data, result.data(), control);
  return result;
}

Matrix<double> Model::transform(DataView data, const Control& control) const {
  Matrix<double> result(data.rows(), dimensions());
  transform(data, result.data(), control);
  return result;
}

Labels Model::predict(SparseView data, const Control& control) const {
  Labels result(data.rows());
  for_each_read_block(data, control,
                      [&](DataView block, Index first) { predict_block(block, &result[first]); });
  return result;
}

Matrix<double> Model::predict_proba(SparseView data, const Control& control) const {
  Matrix<double> result(data.rows(), n_clusters());
  for_each_read_block(data, control, [&](DataView block, Index first) {
    predict_proba_block(block, &result(first, 0));
  });
  return result;
}

Matrix<double> Model::transform(SparseView data, const Control& control) const {
  Matrix<double> result(data.rows(), dimensions());
  for_each_read_block(data, control, [&](DataView block, Index first) {
    transform_block(block, &result(first, 0));
  });
  return result;
}

template <class View>
std::vector<double> Model::compute_inlier_scores(View data, const Control& control) const {
  require(familiar_score().has_value(),
          "this model has no inlier scores; fit a GuidedClustering with this release");
  std::vector<double> result(data.rows());
  for_each_read_block(data, control,
                      [&](DataView block, Index first) { score_block(block, &result[first]); });
  return result;
}

std::vector<double> Model::score_samples(DataView data, const Control& control) const {
  return compute_inlier_scores(data, control);
}

std::vector<double> Model::score_samples(SparseView data, const Control& control) const {
  return compute_inlier_scores(data, control);
}

Archive Model::to_archive() const {
  Archive archive = metadata_;
  archive.put("kind", kind());
  store(archive);
  return archive;
}

}  // namespace edml
