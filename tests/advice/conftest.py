import numpy as np
import pandas as pd
import pytest


class Spy:
    """A model that keeps every row that it is sent."""

    def __init__(self, decide):
        self.decide, self.frames = decide, []

    def __call__(self, rows):
        self.frames.append(rows.copy())
        return np.asarray(self.decide(rows))

    @property
    def asked(self):
        return pd.concat(self.frames)


@pytest.fixture
def spy():
    return Spy


@pytest.fixture(scope="session")
def mortgages():
    """No loan is above its price, `ltv` is their ratio, and nobody has worked since before 16."""
    rng = np.random.default_rng(0)
    n = 1500
    price = rng.integers(100, 600, n)
    age = rng.integers(20, 66, n)
    table = pd.DataFrame(
        {
            "amount": (price * rng.uniform(0.3, 1, n)).astype(int),
            "price": price,
            "income": rng.uniform(20, 200, n).round(2),
            "age": age,
            "years": (rng.random(n) * (age - 16)).astype(int),
            "region": rng.choice(["north", "south", "east"], n),
        }
    )
    return table.assign(ltv=table.amount / table.price)


@pytest.fixture(scope="session")
def points_of():
    def frame(flips):
        return pd.DataFrame([flip.point for flip in flips]).infer_objects()

    return frame
