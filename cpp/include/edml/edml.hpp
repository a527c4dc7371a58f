// The umbrella header of the public API. See docs/cpp.md.
#pragma once

#include "edml/batch.hpp"
#include "edml/directed.hpp"
#include "edml/evolutionary.hpp"
#include "edml/graph.hpp"
#include "edml/guided.hpp"
#include "edml/hierarchy.hpp"
#include "edml/indices.hpp"
#include "edml/kernel_kmeans.hpp"
#include "edml/kmeans.hpp"
#include "edml/layout.hpp"
#include "edml/multi_label.hpp"
#include "edml/limits.hpp"
#include "edml/optimize.hpp"
#include "edml/som.hpp"
#include "edml/sparse.hpp"
#include "edml/validate.hpp"
