"""The proof's inequalities as claims, each hunted with the printed and the corrected constants."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from convproof.base.cores import available_threads
from convproof.base.progress import Progress
from convproof.base.stack import with_room
from convproof.proof.audit.slips import THRESHOLD
from convproof.proof.search.confirm import examine
from convproof.proof.search.hunt import Finding, hunt
from convproof.theory import symbols, zhang2009
from convproof.theory.claims.reader import read_claim
from convproof.theory.theorem import Theorem

TRIALS = 100_000
_MOST_CORES = 4  # each process takes a second to start, and the longest hunt a few
STATED, DESCENT, DECAY = "Theorem 3.1 (i)", "(5.23), (5.24)", "(5.27)"
SLIPS = (symbols.c0, symbols.c4)

_MIDDLE = "c3*(Q*dv2 + psi2_sum)"
_SPLIT = "c3*(c0**2 + c2**2)*(Q*dv2 + psi2_sum)"
# Each step in the paper's notation, and as a lemma. Sums over the samples q are understood.
_LEMMAS = {
    "(5.3)": ("|O|, ‖H^R‖, ‖H^I‖ ≤ c0", "max(O, sqrt(HR2), sqrt(HI2)) <= c0"),
    "(5.4)": ("|μ′|, |μ″| ≤ c3", "max(mu1, mu2) <= c3"),
    "(5.5)": ("‖ψ^R‖², ‖ψ^I‖² ≤ c4‖Δw‖²", "max(psiR2, psiI2) <= c4*dw2"),
    "(5.7)": ("Σ μ′ v·ψ + ‖Δw‖²/η ≤ c5‖Δw‖²", "term_w + dw2/eta <= c5*dw2"),
    "(5.8)": ("Σ μ′ Δv·ψ ≤ c6‖ΔW‖²", "term_vw <= c6*dW2"),
    "(5.9)": ("½ Σ μ″ ΔS² ≤ c7‖ΔW‖²", "term_S <= c7*dW2"),
    "(5.11)": ("‖ψ^R‖² ≤ c4‖Δw‖²", "psiR2 <= c4*dw2"),
    "(5.18)": ("|δ1| ≤ c5‖Δw‖²", "abs(delta1) <= c5*dw2"),
    "(5.19) a": ("Σ μ′ Δv·ψ ≤ c3 Σ (‖Δv‖² + ‖ψ‖²)", f"term_vw <= {_MIDDLE}"),
    "(5.19) b": ("c3 Σ (‖Δv‖² + ‖ψ‖²) ≤ c6‖ΔW‖²", f"{_MIDDLE} <= c6*dW2"),
    "(5.20) a": ("½ Σ μ″ ΔS² ≤ ½c3 Σ |ΔS|²", "term_S <= c3/2*dS2_sum"),
    "(5.20) b": ("½c3 Σ |ΔS|² ≤ c3(c0² + c2²) Σ (‖Δv‖² + ‖ψ‖²)", f"c3/2*dS2_sum <= {_SPLIT}"),
    "(5.20) c": ("c3(c0² + c2²) Σ (‖Δv‖² + ‖ψ‖²) ≤ c7‖ΔW‖²", f"{_SPLIT} <= c7*dW2"),
    "(5.21)": ("ΔE ≤ (c8 − 1/η)‖ΔW‖²", "dE <= (c8 - 1/eta)*dW2"),
    "(5.22)": ("E(Wⁿ⁺¹) ≤ E(Wⁿ) − (1/η − c8)‖ΔW‖²", "E_next <= E - (1/eta - c8)*dW2"),
}


@dataclass(frozen=True, eq=False)
class Tested:
    """`causes` names each printed constant that is enough, alone, for the counterexample."""

    claim: Theorem
    finding: Finding
    causes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Inequality:
    label: str
    says: str
    printed: Tested
    corrected: Tested


def hunt_inequalities(
    trials: int, seed: int, progress: Progress
) -> tuple[list[Inequality], dict[str, Tested]]:
    """Every step; and statement (i) with each printed constant alone, by that constant's name."""
    from joblib import Parallel, delayed

    (pairs, alone, claims), found = _subjects(), {}
    cores = min(available_threads(), _MOST_CORES) if trials >= TRIALS else 1
    pool = Parallel(cores, "loky", return_as="generator_unordered", batch_size=1)
    # The last ones take longest.
    for place, finding in pool(
        delayed(_hunt)(i, trials, seed) for i in reversed(range(len(claims)))
    ):
        claim = claims[place]
        found[claim] = Tested(claim, replace(finding, statement=claim.statements[0]))
        progress.update(len(found), len(claims))
    steps = [
        Inequality(label, says, _blamed(found[before], after), found[after])
        for label, says, before, after in pairs
    ]
    return steps, {name: found[claim] for name, claim in alone.items()}


def _hunt(place: int, trials: int, seed: int) -> tuple[int, Finding]:
    _, alone, claims = _subjects()
    claim = claims[place]
    # One slip alone is the hardest to show, and a search stops as soon as it has.
    budget = max(trials, 4 * TRIALS) if claim in alone.values() else trials
    return place, with_room(partial(hunt, claim, claim.statements[0], trials=budget, seed=seed))


@cache
def _subjects() -> tuple[
    list[tuple[str, str, Theorem, Theorem]], dict[str, Theorem], list[Theorem]
]:
    """Each step as printed and as corrected, the claims with one slip alone, and all of those."""
    theorems = [read_claim(f"zhang2009-{form}") for form in ("stated", "printed", "corrected")]
    stated, printed, corrected = theorems
    rate = {"when": "eta < 1/c8", "concludes": "gradient-decay", "rate": "E0/((eta - c8*eta**2)*N)"}
    pairs: list[tuple[str, str, Theorem, Theorem]] = []
    for label, (says, text) in _LEMMAS.items():
        before, after = _both(label, {"lemmas": {label: text}})
        pairs.append((label, says, _reworded(before, says), _reworded(after, says)))
    pairs += [
        (DESCENT, "ΔE ≤ 0 if η < 1/c8", printed, corrected),
        (DECAY, "min ‖∇E‖² ≤ E(W⁰)/(αN) in N steps, if η < 1/c8", *_both(DECAY, rate)),
        (STATED, "ΔE ≤ 0 if η ≤ c8; corrected, if η < 1/c8", stated, corrected),
    ]
    alone = {slip.name: _with_only(corrected, slip) for slip in SLIPS}
    claims = [*dict.fromkeys(claim for pair in pairs for claim in pair[2:]), *alone.values()]
    return pairs, alone, claims


def _both(label: str, table: Mapping[str, object]) -> tuple[Theorem, Theorem]:
    printed, corrected = (
        read_claim({"title": f"{label}, {form}", "uses": uses, "assumes": ["A1", "A2"], **table})
        for form, uses in (("as printed", "zhang2009-printed"), ("corrected", "zhang2009"))
    )
    return printed, corrected


def _reworded(claim: Theorem, says: str) -> Theorem:
    (lemma,) = claim.statements
    reworded = replace(lemma, comparison=replace(lemma.comparison, text=says))
    return replace(claim, statements=(reworded,))


def _with_only(corrected: Theorem, slip: object) -> Theorem:
    """The corrected claim, with one constant as it is printed."""
    (step,) = (s for s in zhang2009.derive(zhang2009.PRINTED).steps if s.symbol == slip)
    title = f"{corrected.title} except for {step.symbol}"
    return replace(corrected, given_title=title, constants={step.symbol: step.formula})


def _blamed(printed: Tested, corrected: Theorem) -> Tested:
    if (found := printed.finding.counterexample) is None:
        return printed
    if printed.claim.when != corrected.when:
        return replace(printed, causes=(THRESHOLD.name,))
    replays = {
        slip.name: examine(_with_only(corrected, slip), corrected.statements[0], found.witness)
        for slip in SLIPS
    }
    causes = tuple(name for name, replay in replays.items() if replay and replay.violated)
    return replace(printed, causes=causes or ("c0 with c4",))
