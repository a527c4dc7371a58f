"""The groups and assignments with which a review starts."""

from dataclasses import replace

import numpy as np

from .._utils.formatting import format_count
from .._utils.typing import FloatMatrix
from ..explain.parents import should_display_parents
from ..fitting.blocks import predict_with_confidence
from ..fitting.class_descriptors import encode_classes
from ..fitting.fit_result import FitResult
from ..fitting.supervision import Supervision
from ..io.result_columns import make_group_names
from ..parsing.label_arrays import Label
from ..parsing.label_lists import NO_GROUP
from .history import ASSIGNMENT, MEMBERSHIP, Group, PinLevel, Step
from .multi_label.builder import summarize_memberships


def make_initial_groups(fit_result: FitResult, features: FloatMatrix, parsed: Supervision) -> Step:
    """Return the first step, without its batch and origin. A cluster has the index of its group."""
    labels = list(fit_result.cluster_names)
    labels += [label for label in parsed.classes if label not in labels]
    names = make_group_names(labels)
    groups = [
        Group(int(name.split()[-1])) if label is None else Group(label=name)
        for label, name in zip(labels, names, strict=True)
    ]
    for index, parent in enumerate(_list_parents(fit_result)):
        groups[index] = replace(groups[index], parent=parent)
    descriptors = {}
    if fit_result.codebook and fit_result.entry_descriptors is not None:
        for entry, name in enumerate(fit_result.codebook.names):
            if name in labels:
                index, description = labels.index(name), fit_result.codebook.descriptions[entry]
                groups[index] = replace(groups[index], description=description)
                descriptors[index] = np.asarray(fit_result.entry_descriptors[entry], np.float32)
    # The fit used the labels' names as evidence, and refits must do so without the text encoder.
    classes = [label for label in parsed.classes if labels.index(label) not in descriptors]
    n_jobs = fit_result.parameters.n_jobs
    vectors = encode_classes(classes, None, fit_result.recipe, None, n_jobs)[1]
    step = Step(
        f"Grouped {format_count(features.shape[0], 'row')}",
        dict(enumerate(groups)),
        np.arange(features.shape[0]),
        np.zeros(features.shape[0], ASSIGNMENT),
        fit_result=fit_result,
        descriptors=descriptors,
        name_descriptors={}
        if vectors is None
        else dict(zip(map(labels.index, classes), vectors, strict=True)),
    )
    if fit_result.is_multi_label:
        return _add_memberships(step, fit_result, parsed, labels)

    assignments = step.assignments
    assignments["group"] = fit_result.get_labels()
    assignments["confidence"] = predict_with_confidence(fit_result, features)[1]
    labeled_rows = np.flatnonzero(parsed.labels >= 0)
    class_groups = np.array([labels.index(label) for label in parsed.classes], np.int32)
    assignments[labeled_rows] = (0, 1, PinLevel.LABELED)
    assignments["group"][labeled_rows] = class_groups[parsed.labels[labeled_rows]]
    # Two clusters with one label, or the labels 1 and "1", are one group.
    assignments["group"] = np.array([names.index(name) for name in names])[assignments["group"]]
    return step


def _list_parents(fit_result: FitResult) -> list[str | None]:
    """Return each cluster's parent. A cluster that is alone in an undeclared parent has none."""
    declared_parents = fit_result.list_declared_parents()
    if (hierarchy := fit_result.hierarchy) is None or not should_display_parents(
        fit_result.cluster_count, len(hierarchy.parent_titles), any(declared_parents)
    ):
        return []
    names, child_counts = hierarchy.make_parent_names(), np.bincount(hierarchy.parents)
    return [
        declared or (names[parent] if child_counts[parent] > 1 else None)
        for parent, declared in zip(hierarchy.parents, declared_parents, strict=True)
    ]


def _add_memberships(
    step: Step, fit_result: FitResult, parsed: Supervision, labels: list[Label | None]
) -> Step:
    no_group = fit_result.cluster_count
    records = np.zeros((len(step.rows), no_group + 1), MEMBERSHIP)
    records["probability"][:, :no_group] = fit_result.memberships
    if label_sets := parsed.label_sets:
        records[label_sets.rows] = (0, True)
        step.assignments["pin_level"][label_sets.rows] = PinLevel.LABELED
        for name, rows in zip(label_sets.list_classes(), label_sets.list_class_rows(), strict=True):
            records["probability"][rows, labels.index(name)] = 1
    step.assignments["group"], step.assignments["confidence"] = summarize_memberships(
        records, no_group
    )
    return replace(
        step, groups=step.groups | {no_group: Group(label=NO_GROUP)}, memberships=records
    )
