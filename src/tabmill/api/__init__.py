"""The Python calls. Loading and training are apart, so that scoring imports little."""
