"""The algorithms that a model can be trained with. Naming them does not load scikit-learn."""

ALGORITHM_NAMES = {
    "linear_svm": "linear SVM",
    "logistic_regression": "logistic regression",
    "naive_bayes": "naive Bayes",
    "decision_tree": "decision tree",
}
