"""The pure, batched step that the trainer, evaluation and the runtime all drive."""
