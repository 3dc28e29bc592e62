"""Check that the rate which `pick` converts takes the same steps in PyTorch.

    python benchmarks/pick_torch.py [FILE [OPTION=VALUE ...]]

From one start, convproof trains at η and torch.optim.SGD at the converted rate, for all the steps.
With no file, a complex signal and a real table with three classes are generated. Values are JSON,
or else text.
"""

import json
import sys

import numpy as np
import torch

import convproof as cp


def generated():
    random = np.random.default_rng(0)
    sent = (random.normal(size=400) + 1j * random.normal(size=400)) / 2
    received = sent * (1 - 0.2 * abs(sent) ** 2) + 0.2j * np.roll(sent, 1)
    yield cp.pick(np.column_stack([sent, received]), taps=3)
    points = random.normal(size=(200, 4))
    classes = np.digitize(points[:, 0] * points[:, 1], [-0.2, 0.2])
    yield cp.pick(np.column_stack([points, classes]), labels=True, hidden=[6, 5])


def in_torch(network, data, start, lr, steps):
    """The error E before each step and after the last, and the final weights."""
    layers = [torch.tensor(matrix, requires_grad=True) for matrix in network.matrices(start)]
    inputs, targets = (torch.tensor(a).to(layers[0].dtype) for a in (data.inputs, data.targets))
    optimiser, errors = torch.optim.SGD(layers, lr=lr), []
    for step in range(steps + 1):
        y = inputs
        for layer in layers:
            y = y @ layer[:, :-1].T + layer[:, -1]
            if layer is not layers[-1]:
                y = torch.complex(y.real.tanh(), y.imag.tanh()) if y.is_complex() else y.tanh()
        if y.is_complex():
            loss = (y - targets).abs().square().mean()
        else:
            loss = torch.nn.MSELoss()(y, targets)
        errors.append(loss.item() * targets.numel() / 2)
        if step < steps:
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return np.array(errors), np.concatenate([layer.detach().numpy().ravel() for layer in layers])


def compare(result):
    setting, eta = result.job.setting, result.eta_safe
    network, data, (start,) = setting.network, setting.data.train, setting.starts([0])
    assert network.bias and network.output_activation.is_identity
    assert network.activation.text == "tanh"
    ours = cp.train(network, data, eta=eta, weights=start, steps=setting.steps, history=1)
    errors, weights = in_torch(network, data, start, result.torch_rate(eta), setting.steps)
    gaps = abs(errors / ours.history["error"] - 1).max(), abs(weights - ours.weights).max()
    print(f"{network}, {setting.steps} steps, η = {eta}, lr = {result.torch_rate(eta):.6g}")
    print(f"  largest relative gap in the error {gaps[0]:.1e}, in a last weight {gaps[1]:.1e}")
    assert max(gaps) < 1e-9


def value(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def main():
    torch.set_num_threads(1)
    options = {name: value(text) for name, text in (item.split("=", 1) for item in sys.argv[2:])}
    for result in [cp.pick(sys.argv[1], **options)] if sys.argv[1:] else generated():
        compare(result)


if __name__ == "__main__":
    main()
