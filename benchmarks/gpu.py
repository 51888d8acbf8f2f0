"""Tensors on a GPU, beside scikit-learn on the same card and `torch.pca_lowrank`.

The data takes 30% of the card, which leaves the peers room for their centred copies.
Run it with SCIPY_ARRAY_API=1, which scikit-learn needs for tensors.
"""

import contextlib
from functools import partial
from importlib.util import find_spec

import numpy as np
import sklearn
from sklearn.decomposition import PCA

import prinax
from benchmarks.fits import error
from benchmarks.harness import Row, race

if find_spec("torch"):
    import torch


def on_card(n, d, dtype):
    """The same recipe as `data.dense`."""
    torch.manual_seed(0)
    normal = partial(torch.randn, device="cuda", dtype=dtype)
    rank = min(n, d, 200)
    axes = torch.linalg.qr(normal(d, rank))[0].T
    axes *= (d**0.5 * torch.arange(1, rank + 1, device="cuda").to(dtype) ** -0.7)[:, None]
    means, data = 10 * torch.rand(d, device="cuda", dtype=dtype) - 5, normal(n, d)
    for part in data.chunk(64):
        part += normal(len(part), rank) @ axes + means
    return data


def exact_on_card(data, count):
    """In float64 from centred rows: by eigh, or by subspace iteration where d × d is too large."""
    n, d = data.shape
    mean = sum(part.double().sum(0) for part in data.chunk(64)) / n
    basis = torch.eye(d, min(d, 1000), dtype=torch.float64, device="cuda")
    for _ in range(1 if d <= 1000 else 5):
        centred = (part.double() - mean for part in data.chunk(64))
        image = sum(part.T @ (part @ basis) for part in centred)
        values, basis = torch.linalg.eigvalsh(basis.T @ image), torch.linalg.qr(image)[0]
    return values.flip(0)[:count].cpu().numpy() / (n - 1)


def peers(data, count):
    """Each gives eigenvalues. Within a family, the settings run from fastest to most exact."""

    def scikit_learn(**settings):
        with sklearn.config_context(array_api_dispatch=True):
            return (
                PCA(count, random_state=0, **settings).fit(data).explained_variance_.cpu().numpy()
            )

    def low_rank(rounds, extra):
        singular = torch.pca_lowrank(data, min(count + extra, data.shape[1]), niter=rounds)[1]
        return (singular[:count] ** 2).cpu().numpy() / (len(data) - 1)

    if data.shape[1] <= 1000:
        yield {"covariance_eigh": partial(scikit_learn, svd_solver="covariance_eigh")}
    for extra in 10, 44, 108:
        yield {
            f"pca_lowrank, q = k + {extra}, {rounds} rounds": partial(low_rank, rounds, extra)
            for rounds in (1, 2, 3, 4, 6, 8, 12)
        }
    randomized = partial(scikit_learn, svd_solver="randomized", power_iteration_normalizer="QR")
    yield {
        f"randomized, {rounds} rounds": partial(randomized, iterated_power=rounds)
        for rounds in (4, 7, 12, 20)
    }


def gpu_row(job, n, d, dtype, count):
    data = on_card(n, d, dtype)
    exact, bound = exact_on_card(data, count), 1e-4 if dtype == torch.float32 else 1e-8
    contestants, note = {"prinax": lambda: prinax.fit(data, count).eigenvalues}, ""
    for family in peers(data, count):
        with contextlib.suppress(torch.OutOfMemoryError):
            for name, peer in family.items():
                if (found := error(peer(), exact)) <= bound:
                    contestants[name] = peer
                    break
                if name == "covariance_eigh":
                    note = (
                        f"; covariance_eigh: {race({name: peer})[0][name]:.3g} s, error {found:.0e}"
                    )
        torch.cuda.empty_cache()
    times, values = race(contestants, budget=1)
    ours, peer = times.pop("prinax"), min(times, key=times.get)
    torch.cuda.reset_peak_memory_stats()
    solver = prinax.fit(data, count).solver
    megabytes = (torch.cuda.max_memory_allocated() - data.nbytes) / 1e6
    return Row(
        f"GPU {job}, {n:,} × {d:,}", ours, peer, times[peer], 2, error(values["prinax"], exact),
        error(values[peer], exact), megabytes,
        f"{torch.cuda.get_device_name()}; {solver.name} × {solver.passes}{note}",
    )  # fmt: skip


def gpu():
    if not (find_spec("torch") and torch.cuda.is_available()):
        return
    size = int(0.3 * torch.cuda.get_device_properties(0).total_memory)
    side = round(np.sqrt(size / 16), -3).astype(int)
    yield gpu_row("tall", round(size // 800, -6), 100, torch.float64, 10)
    yield gpu_row("images", round(size // (4 * 784), -5), 784, torch.float32, 50)
    yield gpu_row("square", 2 * side, side, torch.float64, 20)


JOBS = [gpu]
