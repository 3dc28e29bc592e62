"""What a training and a network add to the key of their stored results."""

from dataclasses import astuple
from typing import Any

from convproof.model.formula_model import FormulaModel
from convproof.model.network import Network
from convproof.model.part import digest_of
from convproof.model.scope import Scope
from convproof.model.training import Training

# The trainings that format 1 could state, which keep the keys that they had there.
_FORMAT_1 = {
    name: Scope.of(name)
    for name in (
        "gradient-descent",
        "momentum",
        "conjugate-gradient",
        "armijo-conjugate-gradient",
        "safe-step",
    )
}


def training_key(training: Training) -> list[Any]:
    """It follows from the programs, so an edit to a formula is never served old results."""
    for name, scope in _FORMAT_1.items():
        if not scope.training_fault(training):
            return [name, {"penalty": training.decay, **(scope.options(training.method) or {})}]
    batches = training.batches and astuple(training.batches)
    return [training.method.digest, objective_key(training), batches]


def objective_key(training: Training) -> Any:
    """The same for the function that it minimises."""
    if training.objective.is_classical:
        return training.decay
    return [training.loss.digest, training.penalty and training.penalty.digest]


def network_key(net: Network) -> list[Any]:
    key = [net.layers, net.kind, net.activation.text, net.output_activation.text, net.bias]
    if isinstance(net, FormulaModel):
        key.append(digest_of([net.rule], {}, net.shapes, net.is_objective))
    return key
