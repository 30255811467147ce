"""Top-5 is high and top-1 is low. Which classes lose, on which samples, and to what?"""

import numpy as np

import toprank

classes = np.array(["husky", "malamute", "tabby", "tiger cat", "bus", "canoe", "piano", "pizza", "tulip", "kite"])
rng = np.random.default_rng(0)
columns = rng.integers(0, len(classes), 2000)
logits = rng.standard_normal((len(columns), len(classes)))
logits[np.arange(len(columns)), columns] += 4
twins = np.flatnonzero(columns < 4)
logits[twins, columns[twins] ^ 1] += 4.5  # the model cannot tell the two dogs apart, nor the two cats
labels = classes[columns]

report = toprank.evaluate(logits, labels, classes=classes)
print(f"top-1 {report.top_k_accuracy[1]:.1%}, but top-5 {report.top_k_accuracy[5]:.1%}\n")
for label, gain, recall, _ in report.near_misses(4):
    print(f"{label:<10} {recall:.0%} at top-1, {recall + gain:.0%} at top-5")
print()
for true, predicted, count in report.most_confused(4):
    print(f"{true} is taken for {predicted} {count} times")

ranks = toprank.label_ranks(logits, labels, classes=classes)
misranked = np.flatnonzero((ranks > 1) & (ranks <= 5))[:5]
print()
for row, best in zip(misranked, toprank.top_k(logits[misranked], 5).indices, strict=True):
    print(f"sample {row}: {labels[row]} was beaten by {', '.join(classes[best[: int(ranks[row]) - 1]])}")
