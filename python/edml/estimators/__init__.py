"""The scikit-learn estimators. Each is a thin wrapper of a function in `edml.fitting`."""

from os import PathLike

from ..fitting.model_file import load_result
from .base import Estimator
from .directed import DirectedKMeans
from .evolutionary import EDML, KernelEDML
from .guided import GuidedClustering
from .unsupervised import SOM, KernelKMeans, KMeans

__all__ = [
    "EDML",
    "SOM",
    "DirectedKMeans",
    "GuidedClustering",
    "KMeans",
    "KernelEDML",
    "KernelKMeans",
    "load",
]

_ESTIMATORS = (GuidedClustering, EDML, KernelEDML, DirectedKMeans, KMeans, KernelKMeans, SOM)


def load(path: str | PathLike[str], *, encoder: object = None) -> Estimator:
    """Return the estimator that `save`, the command line or the C++ library wrote to `path`.

    The file contains no code, so loading it executes nothing.

    Args:
        path: The model file.
        encoder: For a model of text: the encoder object that it was fitted with, or a directory
            with a copy of its encoder. By default, a pretrained encoder is fetched on first use.

    Raises:
        ModelFileError: The file is not a model, is corrupt, or has a newer format version.
        ValueError: `encoder` differs from the model's encoder.
    """
    result = load_result(path, encoder)
    estimator_classes = {cls.__name__: cls for cls in _ESTIMATORS}
    return estimator_classes[result.estimator_name]._from_result(result)
