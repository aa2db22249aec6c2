"""A trained model: its arrays, its prediction and its file. Never imports scikit-learn."""
