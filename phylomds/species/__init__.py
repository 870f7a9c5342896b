"""Species trees from gene trees."""
