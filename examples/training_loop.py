"""Logs top-1 and top-5 after each epoch of a softmax classifier, trained here on generated clusters."""

import numpy as np

import toprank

N_CLASSES, N_FEATURES, BATCH = 100, 32, 250

rng = np.random.default_rng(0)
centres = rng.standard_normal((N_CLASSES, N_FEATURES))
labels = rng.integers(0, N_CLASSES, 12_000)
features = centres[labels] + 1.6 * rng.standard_normal((len(labels), N_FEATURES))
batches = list(zip(features.reshape(-1, BATCH, N_FEATURES), labels.reshape(-1, BATCH), strict=True))
training, validation = batches[:40], batches[40:]

weights = 0.1 * rng.standard_normal((N_FEATURES, N_CLASSES))
evaluator = toprank.Evaluator(k=(1, 5), score_type="logits")
for epoch in range(1, 6):
    for x, y in training:
        error = np.exp(x @ weights)
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(BATCH), y] -= 1
        weights -= 0.3 * x.T @ error / BATCH

    evaluator.reset()
    for x, y in validation:
        evaluator.update(x @ weights, y)
    logged = evaluator.report().scalars()  # flat floats, as TensorBoard's add_scalar takes them
    print(f"epoch {epoch}: top-1 {logged['top_1_accuracy']:.1%}, top-5 {logged['top_5_accuracy']:.1%}")
