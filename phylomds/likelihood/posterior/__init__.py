"""The posterior over trees: uniform on topologies, and exponential on lengths."""
