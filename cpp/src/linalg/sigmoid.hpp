// The logistic function.
#pragma once

#include <cmath>

namespace edml {

inline double compute_sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

}  // namespace edml
