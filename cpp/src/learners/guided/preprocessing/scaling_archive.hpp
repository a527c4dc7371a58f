// Stores a `Scaling` in an archive, under keys that start with a prefix.
#pragma once

#include <string>

#include "edml/archive.hpp"
#include "learners/guided/preprocessing/scaling.hpp"

namespace edml::guided {

inline Scaling read_scaling(const Archive& archive, const std::string& prefix, Index column_count) {
  return {archive.number<double>(prefix + "row_total"),
          {archive.vector<double>(prefix + "curve_offset", column_count),
           archive.vector<double>(prefix + "curve_scale", column_count)},
          archive.vector<double>(prefix + "curve_gain", column_count),
          archive.vector<float>(prefix + "low", column_count),
          archive.vector<float>(prefix + "high", column_count)};
}

inline void store_scaling(Archive& archive, const std::string& prefix, const Scaling& scaling) {
  archive.put_number(prefix + "row_total", scaling.row_total);
  archive.put_vector(prefix + "curve_offset", scaling.linear.offset);
  archive.put_vector(prefix + "curve_scale", scaling.linear.scale);
  archive.put_vector(prefix + "curve_gain", scaling.log_scale);
  archive.put_vector(prefix + "low", scaling.low);
  archive.put_vector(prefix + "high", scaling.high);
}

}  // namespace edml::guided
