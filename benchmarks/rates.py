"""The manual's tables of error rates, from seeded simulations: python -m benchmarks.rates."""

import warnings

import numpy as np
from scipy.signal import lfilter

import prinax

COLUMNS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "lognormal": lambda random, shape: random.lognormal(size=shape),
    "Poisson(2)": lambda random, shape: random.poisson(2, shape),
    "t₅": lambda random, shape: random.standard_t(5, shape),
    "5% ones": lambda random, shape: random.random(shape) < 0.05,
}


def autocorrelated(correlation):
    def draw(random, shape):
        shocks = random.normal(size=(shape[0] + 200, shape[1]))
        return lfilter([1], [1, -correlation], shocks, axis=0)[200:]

    return draw


def flagged(draw, random, shape):
    return prinax.outliers(draw(random, shape), 2, scale="zscore").flagged.mean()


def false_alarms(draw, random, shape):
    rows = draw(random, (shape[0] + 1000, shape[1]))
    try:
        monitor = prinax.monitor(rows[: shape[0]], scale="zscore")
    except prinax.PrinaxError:
        return np.nan
    return monitor.check(rows[shape[0] :]).flagged.mean()


def finds_a_component(draw, random, shape):
    return prinax.how_many(draw(random, shape), scale="zscore")["parallel"] > 0


def table(rate, columns, tables_by_shape):
    print(f"\n{rate.__name__}\n| Table | Tables | {' | '.join(columns)} |")
    print("| --- " * (len(columns) + 2) + "|")
    for shape, count in tables_by_shape.items():
        cells = [f"{shape[0]:,} × {shape[1]:,}", f"{count:,}"]
        for draw in columns.values():
            found = np.array([rate(draw, np.random.default_rng(i), shape) for i in range(count)])
            made = found[~np.isnan(found)]
            words = [f"{made.mean():.1%}"] if len(made) else []
            words += [f"{1 - len(made) / count:.0%} refused"] * (len(made) < count)
            cells.append(", ".join(words))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", prinax.Notice)
    in_time = {f"AR({value})": autocorrelated(value) for value in (0.5, 0.95)}
    table(flagged, COLUMNS | in_time, {(30, 5): 200, (500, 3): 30, (2000, 30): 10, (60, 1000): 20})
    table(false_alarms, COLUMNS | in_time, {(50, 10): 40, (200, 200): 8, (1000, 30): 10})
    table(finds_a_component, COLUMNS, {(40, 8): 400, (200, 50): 200, (30, 300): 100})
