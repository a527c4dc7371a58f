#include "cluster/prototypes.hpp"

#include "cluster/kernel_kmeans/exact.hpp"
#include "cluster/kernel_kmeans/landmark.hpp"
#include "edml/limits.hpp"

namespace edml {

CenterPrototypes::CenterPrototypes(const Points& centers) {
  search_.assign(centers);
  // Each row is quantised for a single search, so amortising that takes 4 times as many centres.
  if (ByteScreen::is_large_enough(centers.dims(), centers.count() / 4) &&
      ByteScreen::is_selective(centers, centers))
    screen_.emplace().assign(centers);
}

CenterPrototypes::CenterPrototypes(const Archive& archive, Index dims)
    : CenterPrototypes(load_points(archive, "centres", dims, limits::clusters)) {}

void CenterPrototypes::assign(const Points& rows, std::int32_t* out) const {
  if (screen_) return screen_->assign_labels(rows, search_, out);
  search_.assign_labels(rows, out);
}

Matrix<float> CenterPrototypes::compute_squared_distances(const Points& rows) const {
  Matrix<float> result(rows.count(), count());
  compute_pairwise(squared_euclidean, rows, search_.centers(), result.data(), count());
  return result;
}

void CenterPrototypes::store(Archive& archive) const {
  archive.put("centres", search_.centers().to_matrix());
}

std::shared_ptr<const Prototypes> load_prototypes(const Archive& archive, Index dims) {
  if (archive.has("members")) return load_member_prototypes(archive, dims);
  if (archive.has("landmarks")) return load_landmark_prototypes(archive, dims);
  return std::make_shared<CenterPrototypes>(archive, dims);
}

Points load_points(const Archive& archive, const std::string& name, Index dims, Index max_rows) {
  const auto& values = archive.matrix<float>(name, Archive::any, dims);
  Archive::expect(values.rows() >= 1 && values.rows() <= max_rows, name);
  return Points(values);
}

}  // namespace edml
