"""The application, assembled from the features."""
