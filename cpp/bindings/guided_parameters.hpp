// Access to the guided learner's hyperparameters by name, for the benchmarks that fit them.
#pragma once

#include <map>
#include <string>

#include "learners/guided/parameters.hpp"

namespace edml::bindings {

/// Values by qualified name, such as "refinement.kernel_gamma".
using ParameterValues = std::map<std::string, double>;

/// Returns the defaults with `overrides` applied. Throws std::invalid_argument for an unknown name.
guided::GuidedParameters make_guided_parameters(const ParameterValues& overrides);

ParameterValues get_default_guided_parameters();

}  // namespace edml::bindings
