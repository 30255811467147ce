"""A survival model that is 90% accurate, and finds almost none of the patients who matter."""

import numpy as np

import toprank

rng = np.random.default_rng(0)
outcome = np.where(rng.random(5000) < 0.9, "survived", "died")
chance_to_survive = 1 / (1 + np.exp(-rng.normal(np.where(outcome == "survived", 2.6, 1.7), 0.95)))

# One score for each label is the score of the second class.
options = {"k": 1, "classes": ["died", "survived"], "score_type": "probabilities"}
report = toprank.evaluate(chance_to_survive, outcome, **options)
print(report)
print(f"\nAccuracy is {report.accuracy:.1%}, but saying 'survived' every time gets {report.majority_baseline[1]:.1%}.")
print(f"Specificity, the share of deaths that it foresees, is {report.per_class.specificity[1]:.1%}.")

wary = toprank.evaluate(chance_to_survive, outcome, threshold=0.9, **options)
print(f"At a threshold of 0.9, specificity is {wary.per_class.specificity[1]:.1%} and accuracy {wary.accuracy:.1%}.")
