"""One recipe for each thing that can be trained."""
