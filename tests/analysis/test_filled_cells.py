"""A filled cell is an estimate, so it is never blamed."""

import numpy as np
import pytest
from support import signal

import prinax


@pytest.mark.parametrize("missing", ["impute", "mean"])
@pytest.mark.parametrize("later", [False, True])
def test_no_filled_cell_is_blamed(missing, later):
    rows = signal(300, 6)
    rows[:20] *= 12
    gaps = np.zeros(rows.shape, bool)
    gaps[np.arange(120), np.arange(120) % 6] = True
    rows[gaps] = np.nan
    if later:
        found = prinax.monitor(rows[20:], 2, missing=missing).check(rows)
    else:
        found = prinax.outliers(rows, 2, missing=missing)
    flagged = np.flatnonzero(found.flagged[:20])
    assert len(flagged) > 15
    for row in flagged:
        assert f"x{row % 6 + 1} " not in found.table().columns["blame"][row]
    shares = found.shares(flagged[:1])
    assert (shares[gaps[flagged[0]]].sum(), shares.sum()) == pytest.approx((0, 1))
