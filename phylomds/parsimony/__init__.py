"""Trees of nearly identical genomes, as the mutations on their edges."""
