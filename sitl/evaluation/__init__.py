"""In-process tests of a bundle, with confidence intervals."""
