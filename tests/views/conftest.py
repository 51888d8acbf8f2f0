import matplotlib
import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, signal

matplotlib.use("agg")

HOSTILE = [
    "<script>alert(1)</script>",
    "</script><img src=//a.invalid/i>",
    "$\\nonsense{$",
    "US$ per $",
    "a\\$b$",
    "_hidden",
    "[bold red]x[/]",
    "\x1b[31mred\x07\r\n",
    "<b>&amp;</b>%{x}",
    "{{ 7 * 7 }} <!--",
    "\"'\u2028\u202e",
]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.fixture
def iris():
    return pd.read_csv(EXAMPLES / "iris.csv")


@pytest.fixture
def decathlon():
    return pd.read_csv(EXAMPLES / "decathlon.csv").drop(columns=["Rank", "Points"])


@pytest.fixture
def hostile():
    """Markup of every kind in the columns' names, the rows' names and a label with its groups."""
    rows = signal(44, len(HOSTILE))
    rows[0, 0] += 30
    names = [f"{text}{turn}" for turn in range(4) for text in HOSTILE]
    return pd.DataFrame(rows, names, HOSTILE).assign(**{"<i>$a$": HOSTILE * 4})


@pytest.fixture(scope="session")
def crowd():
    """200,000 rows, of which row 123,456 is extreme and row 7 breaks the pattern."""
    random = np.random.default_rng(0)
    axes = np.array([[3.0, 3, 3, 3, 3, 3], [2, 2, 2, -2, -2, -2]])
    rows = random.standard_normal((200_000, 2)) @ axes + random.standard_normal((200_000, 6))
    rows[123_456] = 12 * axes[0]
    rows[7] = [40, 0, 0, 0, 0, 0]
    return rows
