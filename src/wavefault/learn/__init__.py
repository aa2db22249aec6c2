"""scikit-learn estimators, the training methods, splits and evaluation."""
