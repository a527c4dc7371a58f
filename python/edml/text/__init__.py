"""Text embedding. Packages of the `text` extra are imported only when an encoder needs them."""
