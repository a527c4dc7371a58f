"""Descriptors that expose the fields of an estimator's `FitResult` as fitted attributes."""

from dataclasses import replace
from typing import Generic, Protocol, Self, TypeVar, overload

from ..fitting.fit_result import FitResult

Value = TypeVar("Value")


class _ResultOwner(Protocol):
    _result: FitResult


class ResultAttribute(Generic[Value]):
    """The field `field_name` of the result. Unless `nullable`, None means that it is absent."""

    def __init__(self, field_name: str, nullable: bool = False) -> None:
        self._field_name = field_name
        self._nullable = nullable

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, estimator: None, owner: type) -> Self: ...
    @overload
    def __get__(self, estimator: _ResultOwner, owner: type) -> Value: ...
    def __get__(self, estimator: _ResultOwner | None, owner: type) -> Value | Self:
        if estimator is None:
            return self
        source = self._get_source(estimator) if hasattr(estimator, "_result") else None
        if source is not None:
            value: Value = getattr(source, self._field_name)
            if value is not None or self._nullable:
                return value
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self._name!r}")

    def _get_source(self, estimator: _ResultOwner) -> object:
        return estimator._result


class WritableResultAttribute(ResultAttribute[Value]):
    """A field that the user may assign, such as the cluster names, and that `save` then stores."""

    def __set__(self, estimator: _ResultOwner, value: Value) -> None:
        estimator._result = replace(estimator._result, **{self._field_name: value})  # type: ignore[arg-type]


class DiagnosticsAttribute(ResultAttribute[Value]):
    """The field `field_name` of the result's diagnostics."""

    def _get_source(self, estimator: _ResultOwner) -> object:
        return estimator._result.diagnostics


class HierarchyAttribute(ResultAttribute[Value]):
    """The field `field_name` of the result's cluster hierarchy."""

    def _get_source(self, estimator: _ResultOwner) -> object:
        return estimator._result.hierarchy
