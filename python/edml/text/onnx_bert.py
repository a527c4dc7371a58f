"""Builds a fused ONNX graph with 8-bit matrix products from a BERT encoder's weights.

Standard dynamic quantisation uses one scale per batch, so a text's vector depends on the other
texts in the batch. This graph uses one scale per token, which is also more accurate.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

WeightLoader = Callable[[str], NDArray[np.float32]]

# Without VNNI, x86 sums pairs of 8-bit products in 16 bits, which 7-bit weights cannot overflow.
_MAX_QUANTIZED_WEIGHT = 63
_MAX_QUANTIZED_ACTIVATION = 127
_ZERO_POINT = 128
_CONTRIB_DOMAIN = "com.microsoft"  # ONNX Runtime's fused operators.


def build_bert_graph(config: Mapping[str, Any], load_weight: WeightLoader) -> bytes:
    """Return the serialised model that maps the input "embedded" to the last hidden states.

    Both have shape (n_texts, n_tokens, hidden_size).
    """
    builder = _GraphBuilder(load_weight, config.get("layer_norm_eps", 1e-12))
    states = builder.add_layer_norm("embedded", "embeddings")
    for layer_index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{layer_index}"
        projections = [f"{layer}.attention.self.{name}" for name in ("query", "key", "value")]
        quantized = builder.add_quantization(states)
        attention = builder.add_node(
            "MultiHeadAttention",
            *(builder.add_matmul(quantized, name) for name in projections),
            builder.add_constant(
                np.concatenate([load_weight(f"{name}.bias") for name in projections])
            ),
            domain=_CONTRIB_DOMAIN,
            num_heads=config["num_attention_heads"],
        )
        states = builder.add_residual_block(attention, states, f"{layer}.attention.output")
        dense = f"{layer}.intermediate.dense"
        intermediate = builder.add_matmul(builder.add_quantization(states), dense)
        bias = builder.add_weight(f"{dense}.bias")
        intermediate = builder.add_node("BiasGelu", intermediate, bias, domain=_CONTRIB_DOMAIN)
        states = builder.add_residual_block(intermediate, states, f"{layer}.output")
    return builder.serialize_model(states, config["hidden_size"])


class _GraphBuilder:
    """Accumulates nodes and constants. Each `add_` method returns its output tensor's name."""

    def __init__(self, load_weight: WeightLoader, epsilon: float) -> None:
        self._epsilon = epsilon
        self._load_weight = load_weight
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def add_constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_weight(self, name: str) -> str:
        return self.add_constant(self._load_weight(name))

    def add_layer_norm(self, states: str, block: str) -> str:
        scale, bias = (self.add_weight(f"{block}.LayerNorm.{name}") for name in ("weight", "bias"))
        return self.add_node("LayerNormalization", states, scale, bias, epsilon=self._epsilon)

    def add_quantization(self, states: str) -> tuple[str, str]:
        """Quantise `states` per token; return the uint8 values and each token's maximum norm."""
        minimum = self.add_node("ReduceMin", states, axes=[-1])
        maximum = self.add_node("ReduceMax", states, axes=[-1])
        max_abs = self.add_node(
            "Max", maximum, self.add_node("Neg", minimum), self.add_constant(np.float32(1e-12))
        )
        scale = self.add_constant(np.float32(1 / _MAX_QUANTIZED_ACTIVATION))
        zero_point = self.add_constant(np.uint8(_ZERO_POINT))
        normalized = self.add_node("Mul", states, self.add_node("Reciprocal", max_abs))
        return self.add_node("QuantizeLinear", normalized, scale, zero_point), max_abs

    def add_matmul(self, quantized: tuple[str, str], layer: str) -> str:
        """Multiply a result of `add_quantization` by the weights of `layer`, without its bias."""
        activations, max_abs = quantized
        matrix = self._load_weight(f"{layer}.weight").T
        column_scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _MAX_QUANTIZED_WEIGHT
        product = self.add_node(
            "MatMulIntegerToFloat",
            activations,
            self.add_constant(np.rint(matrix / column_scales).astype(np.int8)),
            self.add_constant(np.float32(1 / _MAX_QUANTIZED_ACTIVATION)),
            self.add_constant(column_scales),
            self.add_constant(np.uint8(_ZERO_POINT)),
            domain=_CONTRIB_DOMAIN,
        )
        return self.add_node("Mul", product, max_abs)

    def add_residual_block(self, states: str, residual: str, block: str) -> str:
        """Add LayerNorm(Dense(`states`) + `residual`), with the weights of `block`."""
        product = self.add_matmul(self.add_quantization(states), f"{block}.dense")
        dense_output = self.add_node("Add", product, self.add_weight(f"{block}.dense.bias"))
        return self.add_layer_norm(self.add_node("Add", dense_output, residual), block)

    def serialize_model(self, output_name: str, width: int) -> bytes:
        input_info, output_info = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["texts", "tokens", width])
            for name in ("embedded", output_name)
        )
        graph = helper.make_graph(self._nodes, "bert", [input_info], [output_info], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )
