"""The Gaussian process that the `surrogate` explainer fits."""

import numpy as np

from dfest_cli.core.arrays import Floats

JITTER = 1e-4
ADDITIVE, JOINT = 0.25, 0.3  # the weights of those two parts of the kernel


class Process:
    """Fitted to the (n,) values at (n, d) offsets. `scales` says how much each coordinate counts.

    Its kernel has a linear part, a Brownian part that adds up over coordinates and so suits
    thresholds, and a Laplace part for interactions.
    """

    def __init__(self, offsets: Floats, values: Floats, scales: Floats) -> None:
        from scipy.linalg import cho_solve, cholesky

        self._scales = scales
        self._known = offsets * scales
        # Most values of most categories have never been tried, and add nothing but their size.
        self._is_used = self._known.any(axis=0)
        self._known_sizes = np.abs(self._known).sum(axis=1)
        kernel = self._kernel(self._known)
        kernel[np.diag_indices(len(values))] += JITTER + 1e-12 * kernel.max()
        self._factor = cholesky(kernel, lower=True, check_finite=False)
        self._weights: Floats = cho_solve((self._factor, True), values, check_finite=False)
        self._amplitude = np.sqrt(max(self._weights @ values / len(values), 1e-9))

    def mean(self, offsets: Floats) -> Floats:
        return self._kernel(offsets * self._scales) @ self._weights

    def hope(self, offsets: Floats, doubt: float) -> Floats:
        """The mean, plus `doubt` standard deviations."""
        from scipy.linalg import solve_triangular

        if not doubt:
            return self.mean(offsets)
        scaled = offsets * self._scales
        kernel = self._kernel(scaled)
        explained = solve_triangular(self._factor, kernel.T, lower=True, check_finite=False)
        prior = 1 + JOINT + (scaled**2).sum(axis=1) + 2 * ADDITIVE * np.abs(scaled).sum(axis=1)
        deviations = np.sqrt(np.maximum(prior - (explained**2).sum(axis=0), 0))
        return np.asarray(kernel @ self._weights + doubt * self._amplitude * deviations)

    def _kernel(self, scaled: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        used, known = scaled[:, self._is_used], self._known[:, self._is_used]
        gaps = cdist(used, known, "cityblock")
        gaps += np.abs(scaled[:, ~self._is_used]).sum(axis=1)[:, None]
        shared = np.abs(scaled).sum(axis=1)[:, None] + self._known_sizes - gaps
        return np.asarray(1 + used @ known.T + ADDITIVE * shared + JOINT * np.exp(-gaps))
