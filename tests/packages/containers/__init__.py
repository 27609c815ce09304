"""Tests of the image, the Helm chart and the Compose file. Start them with ./run."""
