"""Documents and protocols. This layer depends on nothing else of ours."""
