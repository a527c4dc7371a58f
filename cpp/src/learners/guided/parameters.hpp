// The hyperparameters of the guided learner, by stage. docs/guided.md gives the method.
//
// bench/fit_parameters.py fits the fields that cpp/bindings/guided_parameters.cpp names. The others
// are mostly static: they bound the cost, define a rule, or follow from the reason in their
// comment. Values that saved models depend on are in model_format.hpp.
#pragma once

#include "learners/guided/calibration/parameters.hpp"
#include "learners/guided/diagnostics/parameters.hpp"
#include "learners/guided/discovery/parameters.hpp"
#include "learners/guided/distillation/parameters.hpp"
#include "learners/guided/forest/parameters.hpp"
#include "learners/guided/metric_learning/parameters.hpp"
#include "learners/guided/naming/parameters.hpp"
#include "learners/guided/preprocessing/parameters.hpp"
#include "learners/guided/pseudo_labels.hpp"
#include "learners/guided/refinement/parameters.hpp"
#include "learners/guided/supervision_likelihood.hpp"
#include "learners/guided/training_loop_parameters.hpp"

namespace edml::guided {

struct GuidedParameters {
  PreprocessingParameters preprocessing = {};
  MetricLearningParameters metric_learning = {};
  DiscoveryParameters discovery = {};
  NamingParameters naming = {};
  RefinementParameters refinement = {};
  ForestParameters forest = {};
  DistillationParameters distillation = {};
  CalibrationParameters calibration = {};
  DiagnosticsParameters diagnostics = {};
  TrainingLoopParameters training_loop = {};
  LikelihoodParameters likelihood = {};
  PseudoLabelParameters pseudo_labels = {};
  /// Overlap (see `match_clusters`) above which a cluster keeps a warm-start cluster's id.
  double min_warm_start_overlap = 0.4;
};

}  // namespace edml::guided
