import numpy as np

_RANDOM = np.random.default_rng(0)
SENT = (_RANDOM.normal(size=80) + 1j * _RANDOM.normal(size=80)) / 2 + 0.3
RECEIVED = 4 * SENT * (1 - 0.2 * abs(SENT) ** 2) + 0.5j * np.roll(SENT, 1)
LINK = np.column_stack([SENT, RECEIVED])
QUICK = {"hidden": 3, "steps": 60, "threads": 1}


def write_iq(path, signal):
    path.write_text("I,Q\n" + "".join(f"{z.real!r},{z.imag!r}\n" for z in signal.tolist()))
    return path
