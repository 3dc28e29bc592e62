"""A slow, obvious trainer in complex NumPy. It shares no code with the package."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import erf, expit

# Each activation with its derivative, written by hand.
ACTIVATIONS = {
    "tanh": (np.tanh, lambda t: 1 - np.tanh(t) ** 2),
    "logistic": (expit, lambda t: expit(t) * expit(-t)),
    "identity": (lambda t: t, np.ones_like),
    "50*tanh(t)": (lambda t: 50 * np.tanh(t), lambda t: 50 * (1 - np.tanh(t) ** 2)),
    "tanh(2*t)": (lambda t: np.tanh(2 * t), lambda t: 2 * (1 - np.tanh(2 * t) ** 2)),
    "atan(t)": (np.arctan, lambda t: 1 / (1 + t * t)),
    "sin(t)": (np.sin, np.cos),
    "erf(t)": (erf, lambda t: 2 / np.sqrt(np.pi) * np.exp(-t * t)),
    "log(1+exp(t))": (lambda t: np.logaddexp(0, t), expit),
}


@dataclass
class Naive:
    """The error and gradient of one network. A complex gradient is dE/dRe + i dE/dIm."""

    layers: tuple
    inputs: np.ndarray
    targets: np.ndarray
    kind: str = "split-complex"
    activation: str = "tanh"
    output_activation: str = "tanh"
    bias: bool = False
    penalty: float = 0.0

    @classmethod
    def of(cls, net, data, penalty=0.0):
        names = net.activation.text, net.output_activation.text
        return cls(net.layers, data.inputs, data.targets, net.kind, *names, net.bias, penalty)

    def split(self, function, values):
        if self.kind == "real":
            return function(values)
        return function(values.real) + 1j * function(values.imag)

    def matrices(self, weights):
        start = 0
        for fan_in, width in pairwise(self.layers):
            end = start + width * (fan_in + self.bias)
            yield weights[start:end].reshape(width, -1)
            start = end

    def forward(self, weights):
        """The outputs, and for each layer its matrix, inputs and slopes."""
        signal, trace = np.asarray(self.inputs), []
        for depth, matrix in enumerate(self.matrices(weights), start=2):
            name = self.output_activation if depth == len(self.layers) else self.activation
            function, slope = ACTIVATIONS[name]
            if self.bias:
                signal = np.column_stack([signal, np.ones(len(signal))])
            total = signal @ matrix.T
            trace.append((matrix, signal, self.split(slope, total)))
            signal = self.split(function, total)
        return signal, trace

    def error_and_gradient(self, weights):
        outputs, trace = self.forward(weights)
        back = outputs - np.asarray(self.targets).reshape(outputs.shape)
        error = 0.5 * np.sum(np.abs(back) ** 2) + self.penalty * np.sum(np.abs(weights) ** 2)
        pieces = []
        for matrix, signal, slope in reversed(trace):
            if self.kind == "real":
                delta = back * slope
            else:
                delta = back.real * slope.real + 1j * back.imag * slope.imag
            pieces.insert(0, (delta.T @ signal.conj()).ravel())
            back = (delta @ matrix.conj())[:, : matrix.shape[1] - self.bias]
        return error, np.concatenate(pieces) + 2 * self.penalty * weights

    def descend(self, weights, eta, steps):
        """Gradient descent: the weights, errors and gradients at steps 0..steps."""
        path, errors, gradients = [], [], []
        for _ in range(steps + 1):
            error, gradient = self.error_and_gradient(weights)
            path.append(weights)
            errors.append(error)
            gradients.append(gradient)
            weights = weights - eta * gradient
        return np.array(path), np.array(errors), np.array(gradients)
