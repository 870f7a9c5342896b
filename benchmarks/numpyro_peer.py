"""The same model in NumPyro: `python -m benchmarks.numpyro_peer MATRIX DRAWS ITERATIONS`.

Prints the seconds that two chains take side by side, once compiled.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.distributions import InverseGamma, Normal
from numpyro.infer import NUTS

import phylomds
from phylomds.mds.bayesian.dimension import least_squares
from phylomds.mds.bayesian.observations import observe

CHAINS = 2


def main(source, target, iterations):
    matrix = phylomds.read_matrix(source)
    seen = observe(matrix, "none", 2, None, 1)
    fit, size = least_squares(seen, 2), len(matrix)
    start = fit.points[:, np.argsort(seen.rows)].T * seen.unit
    typical = fit.squares / seen.freedom(2) * seen.unit**2
    ones, others = np.triu_indices(size, 1)
    observed = jnp.asarray(matrix.values[ones, others])

    def model():
        noise = numpyro.sample("noise", InverseGamma(0.25, 0.25 * typical))
        variances = numpyro.sample("variances", InverseGamma(0.5, 0.5 * start.var(axis=0)))
        points = numpyro.sample("points", Normal(jnp.zeros((size, 2)), jnp.sqrt(variances)))
        latent, deviation = jnp.linalg.norm(points[ones] - points[others], axis=1), jnp.sqrt(noise)
        density = Normal(latent, deviation).log_prob(observed)
        numpyro.factor(
            "distances", (density - jax.scipy.special.log_ndtr(latent / deviation)).sum()
        )

    kernel, warm_up = NUTS(model), iterations // 2
    initial = {"noise": np.log(typical), "variances": np.log(start.var(axis=0)), "points": start}

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, state.z

    keys = jax.random.split(jax.random.PRNGKey(1), CHAINS)
    states = [kernel.init(key, warm_up, jax.tree.map(jnp.asarray, initial), (), {}) for key in keys]
    states = jax.tree.map(lambda *parts: jnp.stack(parts), *states)
    chains = jax.pmap(lambda state: jax.lax.scan(step, state, length=warm_up + iterations)[1])
    compiled = chains.lower(states).compile()
    began = time.perf_counter()
    draws = jax.block_until_ready(compiled(states))
    print(time.perf_counter() - began)
    kept = {name: np.asarray(values)[:, warm_up:] for name, values in draws.items()}
    np.savez(target, points=kept["points"], noise=np.exp(kept["noise"]))


if __name__ == "__main__":
    numpyro.set_host_device_count(CHAINS)
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
