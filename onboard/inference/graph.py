"""ONNX Runtime on buffers that are bound once, so that a call allocates and copies nothing."""

import numpy as np
import onnxruntime

from onboard.core.layout import Floats32


class Graph:
    """A graph whose inputs and outputs are all float32 matrices of (batch, width)."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.inputs: dict[str, int] = {port.name: port.shape[1] for port in self.session.get_inputs()}
        self.outputs: dict[str, int] = {port.name: port.shape[1] for port in self.session.get_outputs()}

    def bind(self, batch: int) -> "Binding":
        return Binding(self, batch)


class Binding:
    """Write the inputs in `buffers`, call `run`, and read the outputs there."""

    def __init__(self, graph: Graph, batch: int) -> None:
        self.buffers: dict[str, Floats32] = {
            name: np.zeros((batch, width), np.float32) for name, width in (graph.inputs | graph.outputs).items()
        }
        self._session = graph.session
        self._binding = graph.session.io_binding()
        for name, buffer in self.buffers.items():
            bind = self._binding.bind_input if name in graph.inputs else self._binding.bind_output
            bind(name, "cpu", 0, np.float32, buffer.shape, buffer.ctypes.data)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)
