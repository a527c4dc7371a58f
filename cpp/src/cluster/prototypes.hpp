// The state of a fitted clusterer that is needed to assign new rows.
#pragma once

#include <memory>
#include <optional>

#include "edml/archive.hpp"
#include "simd/byte_screen.hpp"

namespace edml {

class Prototypes {
 public:
  virtual ~Prototypes() = default;

  virtual Index count() const = 0;
  /// Writes the index of each row's nearest prototype to `out`.
  virtual void assign(const Points& rows, std::int32_t* out) const = 0;
  /// Returns a matrix of shape (rows, prototypes).
  virtual Matrix<float> compute_squared_distances(const Points& rows) const = 0;
  virtual void store(Archive& archive) const = 0;
};

/// Prototypes that are explicit centres, compared by Euclidean distance.
class CenterPrototypes final : public Prototypes {
 public:
  explicit CenterPrototypes(const Points& centers);
  CenterPrototypes(const Archive& archive, Index dims);

  Index count() const override { return search_.centers().count(); }
  void assign(const Points& rows, std::int32_t* out) const override;
  Matrix<float> compute_squared_distances(const Points& rows) const override;
  void store(Archive& archive) const override;

 private:
  CenterSearch search_;
  std::optional<ByteScreen> screen_;
};

/// Loads the type of prototypes that `archive` holds, for rows of `dims` dimensions.
std::shared_ptr<const Prototypes> load_prototypes(const Archive& archive, Index dims);

/// Loads the matrix entry `name`, which must have `dims` columns and from 1 to `max_rows` rows.
Points load_points(const Archive& archive, const std::string& name, Index dims, Index max_rows);

}  // namespace edml
