"""What every Markov chain sampler needs: running chains, and judging them."""
